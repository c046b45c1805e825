#pragma once

#include <optional>
#include <string>

#include "jobinfo/job.h"

// How jobinfo writes numbers. What is unknown is `--`.
namespace steward::jobinfo {

inline constexpr const char* kUnknown = "--";

/// `01:05:09` or `2-00:00:00`.
std::string duration_text(int64_t seconds);
std::string limit_text(Number minutes);
std::string moment_text(UnixTime time);

/// `3.54G`, with a space for the unit of bytes.
std::string exact_size_text(uint64_t bytes);
/// `1.2G`, `64G`.
std::string short_size_text(uint64_t bytes);
/// `4G`, `500M`: as sbatch takes it.
std::string request_text(uint64_t mebibytes);
/// `4G/node`, `500M/core`, or else the total.
std::string reserved_memory_text(const JobRecord& run);

/// `97.50%`.
std::string percent_text(std::optional<double> share);

}  // namespace steward::jobinfo
