// Forbids batch jobs, or caps their time, in the partitions that `file` lists. srun and salloc are
// not restricted.
#include <cstdlib>
#include <map>

#include "policy/engine/rule.h"

namespace steward::policy {
namespace {

constexpr uint64_t kNoBatchJobs = 0;

/// Compatible with sites' existing files: only the first word counts, and it forbids batch jobs
/// unless it is a positive number.
uint64_t parse_minutes(const ListEntry& entry, ConfigFiles& files) {
  const std::string word(split(entry.value, " \t").front());
  char* end = nullptr;
  const double number = std::strtod(word.c_str(), &end);
  const bool is_minutes = *end == '\0' && word[0] <= '9' && number >= 1;
  const uint64_t minutes = is_minutes ? static_cast<uint64_t>(std::min(number, 1e9)) : kNoBatchJobs;

  const bool has_digit = entry.value.find_first_of("123456789") != std::string::npos;
  if (has_digit && entry.value != "-1" && entry.value != std::to_string(minutes)) {
    files.warn(fmt::format("{}: {} is read as {}; write whole minutes, or '-'", entry.place,
                           excerpt(entry.value),
                           is_minutes ? fmt::format("{} minutes", minutes) : "\"no batch jobs\""));
  }
  return minutes;
}

class RestrictInteractive final : public Rule {
 public:
  RestrictInteractive(const Yaml& settings, ConfigFiles& files) {
    const TextFile file = files.read(settings["file"], "interactive_partitions");
    for (const ListEntry& entry : parse_list(file, "partition = minutes")) {
      if (entry.name == "__debug__") {
        logs_each_job_ = entry.value != "0";
      } else if (entry.name.find_first_of(", \t") != std::string::npos) {
        throw Error("{}: name one partition on each line", entry.place);
      } else if (!limits_.insert_or_assign(entry.name, parse_minutes(entry, files)).second) {
        files.warn(fmt::format("{}: {} is listed twice; the last line counts", entry.place,
                               printable(entry.name)));
      }
    }
  }

  void amend(Draft& job) const override {
    if (!logs_each_job_) return;
    for (const Partition* partition : job.partitions()) {
      job.tell_log(fmt::format(
          "{} job in {}: time limit {}, batch jobs' limit {}", name_of(job.kind()), partition->name,
          to_string(job.time_limit(*partition)), to_string(limit_of(partition->name))));
    }
  }

  Verdict judge(const Job& job, const Partition& partition) const override {
    if (!job.is_batch()) return Verdict::accept();
    const uint64_t minutes = job.time_limit(partition);
    Verdict verdict = judge_own_entry(job, partition, minutes);
    if (!job.names_partition()) verdict.add(judge_default_entry(job, minutes));
    return verdict;
  }

 private:
  uint64_t limit_of(std::string_view name) const {
    const auto found = limits_.find(name);
    return found == limits_.end() ? kUnlimited : found->second;
  }

  Verdict judge_own_entry(const Job& job, const Partition& partition, uint64_t minutes) const {
    const uint64_t limit = limit_of(partition.name);
    if (limit == kNoBatchJobs) {
      return Verdict::reject(
                 "Partition {} is for interactive work. Use srun or salloc, or choose another "
                 "partition.",
                 partition.name)
          .by(minutes);
    }
    if (minutes <= limit) return Verdict::accept();
    return Verdict::reject(
               "Batch jobs in partition {} may run for at most {} minutes. Use {}={} or less, or "
               "choose another partition.",
               partition.name, limit, job.option("--time", "TimeLimit"), limit)
        .by(minutes);
  }

  Verdict judge_default_entry(const Job& job, uint64_t minutes) const {
    const uint64_t limit = limit_of("DEFAULT");
    const std::string_view choose = job.option("--partition=NAME", "Partition=NAME");
    if (limit == kNoBatchJobs) {
      return Verdict::reject("A batch job must name its partition. Add {}.", choose)
          .about("DEFAULT")
          .by(minutes);
    }
    if (minutes <= limit) return Verdict::accept();
    return Verdict::reject(
               "A batch job that names no partition may run for at most {} minutes. Use {}={} or "
               "less, or add {}.",
               limit, job.option("--time", "TimeLimit"), limit, choose)
        .about("DEFAULT")
        .by(minutes);
  }

  std::map<std::string, uint64_t, std::less<>> limits_;
  bool logs_each_job_ = false;
};

}  // namespace

extern const RuleType kRestrictInteractive{"restrict_interactive", "file",
                                           make_rule<RestrictInteractive>};

}  // namespace steward::policy
