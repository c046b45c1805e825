#pragma once

#include "core/base/text.h"
#include "core/model/job_spec.h"

// PBS Pro's `select=` and `place=`.
namespace steward::torque {

/// One of the parts between pluses, as in `2:ncpus=8:mem=4gb`. Sizes are MiB.
struct Chunk {
  uint64_t count = 1;
  Number cpus;
  Number ranks;
  Number threads;
  Number gpus;
  Number memory;
  std::string host;
  /// Resources that apply to the whole job in Slurm, such as `gpu_type=a100`.
  Strings other_resources;

  /// Throws a UsageError.
  static std::vector<Chunk> read_all(std::string_view text);
};

struct Placement {
  enum class Arrangement : uint8_t { free, pack, scatter };
  Arrangement arrangement = Arrangement::free;
  bool is_exclusive = false;

  static Placement read(std::string_view text, Strings& warnings);
};

/// The request to Slurm. Slurm has no chunks, so they become nodes, or tasks that may share a node.
struct Layout {
  Number nodes;
  Number tasks;
  Number tasks_per_node;
  Number cpus_per_task;
  Number cpus_per_node;
  Number gpus;
  Number gpus_per_node;
  Number gpus_per_task;
  Number memory_per_node;
  Number memory_per_cpu;
  bool keeps_only_totals = false;

  static Layout of(const std::vector<Chunk>& chunks, Placement::Arrangement arrangement);
};

}  // namespace steward::torque
