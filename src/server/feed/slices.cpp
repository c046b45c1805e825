#include "server/feed/slices.h"

namespace steward::feed {
namespace {

constexpr int64_t kSample = 6 * 3600;

int64_t seconds_that_fit(const std::vector<JobRun>& runs, int64_t seconds) {
  constexpr int64_t kRunsWanted = 8000;
  return seconds * kRunsWanted / (std::ssize(runs) + 1);
}

}  // namespace

std::vector<JobRun> Slices::next(slurm::Database& database) {
  const auto end = [&] { return std::min(first + seconds - 1, last); };
  // Each query takes Slurm 22.05 90 ms, so quiet periods are read in long slices. A sample from the
  // end of a long slice shows whether it reaches into a busy period. For a shorter slice, the
  // sample would cost nearly as much as it can save.
  while (end() - first >= 4 * kSample &&
         seconds_that_fit(database.ended_between(end() - kSample + 1, end()), kSample) <=
             end() - first)
    seconds = std::max((end() - first) / 2, kSample);
  std::vector<JobRun> runs = database.ended_between(first, end());
  first = end() + 1;
  seconds =
      std::clamp<int64_t>(std::min(seconds_that_fit(runs, seconds), seconds * 4), 1, kLongest);
  return runs;
}

}  // namespace steward::feed
