#pragma once

#include <optional>
#include <string>

#include "core/model/job_history.h"

// Number formats of jobinfo. An unknown value is `--`.
namespace steward::jobinfo {

inline constexpr const char* kUnknown = "--";

/// `01:05:09` or `2-00:00:00`.
std::string duration_text(int64_t seconds);
std::string limit_text(Number minutes);
std::string timestamp_text(UnixTime time);

/// `3.54G`, with a space for the unit of bytes.
std::string exact_size_text(uint64_t bytes);
/// `1.2G`, `64G`.
std::string short_size_text(uint64_t bytes);
/// `4G/node`, `500M/core`, or else the total.
std::string reserved_memory_text(const MeasuredRun& run);
/// `4 cores`, `8 threads on 4 cores`, or `8 CPUs` if the run's nodes are unknown.
std::string cpus_text(const MeasuredRun& run);

/// `0.04`, or with all decimal places if it would otherwise round to zero.
std::string cost_text(Money cost);

/// `97.50%`.
std::string percent_text(std::optional<double> share);

}  // namespace steward::jobinfo
