#include "node/usage/unseen_peak.h"

namespace steward::usage {
namespace {

uint64_t beyond(uint64_t amount, uint64_t part) { return amount - std::min(amount, part); }

}  // namespace

void UnseenPeak::add(const CgroupReading& before, const CgroupReading& now, Span between) {
  if (!now.highest_charge || now.highest_charge <= before.highest_charge) return;
  const uint64_t kernel =
      beyond(now.charged, now.use.memory.value_or(0) + now.use.cache.value_or(0));
  const uint64_t seen_cache = std::max(before.use.cache, now.use.cache).value_or(0);
  const uint64_t rest = beyond(*now.highest_charge, seen_cache + kernel);
  if (rest > at_most) *this = {rest, between, seen_cache, ended};
}

void UnseenPeak::add(const EndedProcesses& step) {
  ended.largest = std::max(ended.largest, step.largest);
  ended.file_bytes += step.file_bytes;
  ended.cpu_microseconds += step.cpu_microseconds;
}

uint64_t UnseenPeak::confirmed(double cpu_seconds) const {
  // getrusage() does not know a process whose parent did not wait for it. Then some of the job's
  // CPU time is missing, beyond the little that slurmstepd uses.
  constexpr double kMostForSlurm = 0.1;
  const bool are_all_known =
      cpu_seconds - static_cast<double>(ended.cpu_microseconds) / 1e6 < kMostForSlurm;
  // With ext4, the kernel also charges up to 128 bytes of its own for each page of 4 KiB.
  const uint64_t files = beyond(ended.file_bytes, cache);
  const uint64_t without_files = are_all_known ? beyond(at_most, files + files / 32) : 0;
  return std::max(std::min(at_most, ended.largest), without_files);
}

}  // namespace steward::usage
