#include "server/portal/jobs/accounting_cache.h"

#include "core/base/error.h"

namespace steward::portal {

AccountingCache::Records AccountingCache::known(const std::string& id, Milliseconds greatest_age) {
  const std::lock_guard lock(mutex_);
  std::erase_if(answers_, [&, now = time_.steady()](const auto& entry) {
    return now - entry.second.time > greatest_age;
  });
  return answers_.contains(id) ? answers_.at(id).records : nullptr;
}

AccountingCache::Records AccountingCache::records_of(const JobId& id, Milliseconds greatest_age) {
  constexpr size_t kMostAnswers = 256;
  const std::string text = id.text();
  if (Records records = known(text, greatest_age)) return records;
  const std::unique_lock turn(asking_, std::chrono::seconds(2));
  if (!turn) throw Error("slurmdbd is slow to answer");
  if (Records records = known(text, greatest_age)) return records;
  Records records = std::make_shared<std::vector<JobRecord>>(slurm_.connect()->records_of({id}));
  const std::lock_guard lock(mutex_);
  if (answers_.size() >= kMostAnswers) answers_.clear();
  answers_[text] = {records, time_.steady()};
  return records;
}

}  // namespace steward::portal
