#include "server/portal/jobs/accounting_cache.h"

#include "core/base/error.h"

namespace steward::portal {

AccountingCache::Records AccountingCache::known(const std::string& id) {
  const std::lock_guard lock(mutex_);
  std::erase_if(answers_,
                [now = time_.steady()](const auto& entry) { return entry.second.expires < now; });
  return answers_.contains(id) ? answers_.at(id).records : nullptr;
}

AccountingCache::Records AccountingCache::records_of(const JobId& id, Milliseconds interval) {
  constexpr size_t kMostRecords = 50'000;
  constexpr std::chrono::seconds kUntilFinal{300};
  const std::string text = id.text();
  if (Records records = known(text)) return records;
  const std::unique_lock turn(asking_, std::chrono::seconds(5));
  if (!turn) throw Error("slurmdbd is slow to answer");
  if (Records records = known(text)) return records;
  const Clock::time_point began = time_.steady();
  Records records = std::make_shared<std::vector<JobRecord>>(slurm_.connect()->records_of({id}));

  // However large a job, its open pages keep slurmdbd busy for at most a tenth of the time.
  Clock::duration lifetime = std::max<Clock::duration>(interval, (time_.steady() - began) * 10);
  const auto is_final = [&](const JobRecord& run) {
    return run.is_over() && run.end < time_.now() - kUntilFinal.count();
  };
  if (!records->empty() && std::ranges::all_of(*records, is_final))
    lifetime = std::max<Clock::duration>(lifetime, kUntilFinal);
  const std::lock_guard lock(mutex_);
  size_t held = records->size();
  for (const auto& [other, answer] : answers_) held += answer.records->size() + 1;
  if (held > kMostRecords) answers_.clear();
  answers_[text] = {records, time_.steady() + lifetime};
  return records;
}

}  // namespace steward::portal
