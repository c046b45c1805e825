#include "torque/job_terms.h"

#include "base/options.h"
#include "slurm/installation.h"
#include "terminal/program.h"

namespace steward::torque {

JobId read_id(std::string_view word) {
  const auto id = JobId::parse(word);
  if (!id) throw UsageError("{} is no job id, such as 123, 123.server or 123[4]", excerpt(word));
  if (!id->step.empty()) throw UsageError("{} is a step, not a job", excerpt(word));
  return *id;
}

int for_each_id(const Strings& words, const std::function<void(const JobId&)>& act) {
  constexpr int kMostCounted = 125;  // A shell has meanings for the rest.
  if (words.empty()) throw UsageError("name at least one job");
  std::vector<JobId> ids;
  std::ranges::transform(words, std::back_inserter(ids), read_id);
  slurm::start_client();
  int failures = 0;
  for (size_t index = 0; index < ids.size(); ++index) {
    try {
      act(ids[index]);
    } catch (const Error& error) {
      terminal::complain("Error on job id {}: {}", words[index], error.what());
      ++failures;
    }
  }
  return std::min(failures, kMostCounted);
}

std::string torque_id(const JobRecord& job) {
  return job.array_id == 0 ? job.label() : fmt::format("{}[{}]", job.array_id, job.tasks.text());
}

std::string_view state_letter(const JobRecord& job, UnixTime now) {
  using enum JobRecord::Phase;
  switch (job.phase) {
    case running: return "R";
    case suspended: return "S";
    case ending: return "E";
    case ended: return "C";
    case waiting: break;
  }
  if (job.is_held() || !job.dependency.empty()) return "H";
  return job.eligible > now ? "W" : "Q";
}

std::string clock_text(uint64_t seconds) {
  return fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace steward::torque
