#pragma once

#include <span>

#include "core/model/job_size.h"

// The names that rules use for the parts of a JobSize, and how they are shown.
namespace steward {

struct Quantity {
  enum class Unit : uint8_t { count, minutes, mebibytes };

  std::string_view name;
  Unit unit;
  /// Nullopt where the quantity is undefined, such as CPUs per GPU with no GPU. A ratio is not
  /// rounded.
  std::optional<double> (*of)(const JobSize&);
  std::string_view noun;  ///< What follows an amount in a sentence.
  std::string_view submit_options;
  std::string_view update_options;
  bool is_of_nodes = true;  ///< A node has this quantity too.

  /// Whether this quantity is summed over the components of a heterogeneous job.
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
