#pragma once

#include "core/base/json_writer.h"
#include "policy/engine/context.h"
#include "policy/engine/decision.h"

namespace steward::policy {

/// A decision with all that it was made from: one line of the decision log.
struct Record {
  /// Raised when a reader of the old format would misread the new. New keys do not raise it.
  static constexpr uint64_t kFormatVersion = 1;

  Request request;
  Context context;
  Decision decision;
};

/// The keys of a partition's `allocation` that are numbers.
inline constexpr std::array<std::pair<std::string_view, uint64_t AllocationSettings::*>, 6>
    kAllocationNumbers{{
        {"def_mem_per_cpu", &AllocationSettings::def_mem_per_cpu},
        {"def_mem_per_node", &AllocationSettings::def_mem_per_node},
        {"def_mem_per_gpu", &AllocationSettings::def_mem_per_gpu},
        {"def_cpu_per_gpu", &AllocationSettings::def_cpu_per_gpu},
        {"max_mem_per_cpu", &AllocationSettings::max_mem_per_cpu},
        {"min_nodes", &AllocationSettings::min_nodes},
    }};

/// The keys of `user_totals` that every JobSize has.
inline constexpr std::array<std::pair<std::string_view, uint64_t JobSize::*>, 5> kTotalNumbers{{
    {"time", &JobSize::minutes},
    {"nodes", &JobSize::nodes},
    {"cpus", &JobSize::cpus},
    {"gpus", &JobSize::gpus},
    {"array_tasks", &JobSize::array_tasks},
}};

/// Appends one line of JSON. It has only the partitions that are relevant to the job.
void write_record(const Record& record, std::string& out);
/// The same, as a value in a larger document.
void write_record(const Record& record, JsonWriter& json);

/// Reads such a line back. Throws if it is anything else.
Record read_record(std::string_view line);

}  // namespace steward::policy
