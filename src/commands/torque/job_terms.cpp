#include "commands/torque/job_terms.h"

#include "core/cli/options.h"
#include "core/cli/program.h"
#include "slurm/api/installation.h"
#include "slurm/client/records.h"

namespace steward::torque {

JobId read_id(std::string_view word) {
  const auto id = JobId::parse(word);
  if (!id) throw UsageError("{} is not a job id such as 123, 123.server or 123[4]", excerpt(word));
  if (!id->step.empty()) throw UsageError("{} is a step, not a job", excerpt(word));
  return *id;
}

bool is_sluid(std::string_view word) {
  const auto sluid = Sluid::parse(word);
  return slurm::knows_sluids() && sluid && sluid->step.empty();
}

std::optional<JobId> find_id(std::string_view word) {
  if (!is_sluid(word)) return read_id(word);
  const auto job = slurm::load_job_by_sluid(Sluid::parse(word).value_or(Sluid()).value);
  return job ? std::optional(job->own_id()) : std::nullopt;
}

int for_each_id(const Strings& words, const std::function<void(const JobId&)>& act) {
  constexpr int kMaxStatus = 125;  // Shells reserve the higher statuses.
  if (words.empty()) throw UsageError("name at least one job");
  for (const std::string& word : words) {
    if (!is_sluid(word)) read_id(word);
  }
  slurm::start_client();
  int failures = 0;
  for (const std::string& word : words) {
    try {
      const std::optional<JobId> id = find_id(word);
      if (!id) throw Error("the controller has no such job");
      act(*id);
    } catch (const Error& error) {
      cli::print_error("Error on job id {}: {}", word, error.what());
      ++failures;
    }
  }
  return std::min(failures, kMaxStatus);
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
