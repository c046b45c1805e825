#pragma once

#include <span>

#include "core/model/job_size.h"

// The amounts that rules speak of, each worked out in one place from all the ways to ask for it.
namespace steward {

/// A job's amounts on a certain number of nodes of one partition.
struct JobSize {
  uint64_t minutes = 0;
  uint64_t nodes = 0;
  uint64_t cpus = 0;
  uint64_t gpus = 0;
  Number memory;  ///< MiB in all; nullopt if the job leaves it to Slurm's default.
  uint64_t array_tasks = 0;

  /// With the fewest nodes that it could take, or with the most that it asks for.
  enum class End : uint8_t { smallest, largest };
  static JobSize of(const JobSpec& job, const Partition& partition, uint64_t limit, End end);
  static JobSize of(const NodeShape& node);
};

struct Quantity {
  enum class Unit : uint8_t { count, minutes, mebibytes };

  std::string_view name;
  Unit unit;
  /// Nullopt where it means nothing, as CPUs per GPU do with no GPU. A ratio is not rounded.
  std::optional<double> (*of)(const JobSize&);
  std::string_view noun;  ///< What follows an amount in a sentence.
  std::string_view submit_options;
  std::string_view update_options;
  bool is_of_nodes = true;  ///< A node has one too.

  /// Whether the components of a heterogeneous job add up in it.
  bool adds_up() const {
    return name == "nodes" || name == "cpus" || name == "gpus" || name == "memory";
  }

  /// As a user could type it: `8`, `2-00:00:00`, `64G`.
  std::string format(double amount) const;
  /// `1 node`, `2 CPUs per GPU`.
  std::string with_noun(double amount) const;
};

std::span<const Quantity> quantities();

/// `1:30:00` or `2-00:00:00`.
std::string format_minutes(uint64_t length);

}  // namespace steward
