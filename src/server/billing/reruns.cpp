#include "server/billing/reruns.h"

#include "core/model/wait_reason.h"

namespace steward::billing {
namespace {

using Kind = RerunAction::Kind;

/// A scrontab job is cancelled this long before its next run, which is twice the longest delay
/// between polls. Until then a grant can still pay for the run.
constexpr int64_t kSecondsOfNotice = 120;

/// Unlike JobRecord::is_held(), this counts a hold on a running job, which stops its next run.
bool has_hold(const JobRecord& job) { return job.priority == 0; }

/// A run may start between two polls. It is not stopped, but if it has overdrawn the account, a
/// hold prevents the next run.
const Balance* first_without_money(const Claim& claim, const std::vector<Balance*>& limits,
                                   Day today) {
  const auto found = std::ranges::find_if(limits, [&](const Balance* balance) {
    const std::optional<Money> left = balance->available_within(today, claim.last_day);
    return left && (claim.has_started ? *left < Money() : *left <= Money() || *left < claim.cost);
  });
  return found == limits.end() ? nullptr : *found;
}

bool is_due(const JobRecord& job, UnixTime now) {
  if (!job.is_cron) return !has_hold(job);
  return job.awaits_start() && job.eligible <= now + kSecondsOfNotice;
}

RerunAction remove_note(const JobRecord& job) {
  return {has_hold(job) ? Kind::release : Kind::remove_note, job};
}

/// The reason does not give the balance, because other users may be able to read a job's comment.
RerunAction stop(const JobRecord& job, const Claim& claim, bool is_cap,
                 const std::string& currency) {
  const std::string payer =
      fmt::format("{}account {}", is_cap ? "its owner's cap in " : "", claim.account);
  const std::string cause =
      claim.is_unbounded || claim.has_started
          ? fmt::format("{} has no money left for its next run", payer)
          : fmt::format("its next run may cost up to {} {}, which is more than {} has left",
                        claim.cost.text(2), currency, payer);
  if (job.is_cron) {
    return {Kind::cancel, job,
            fmt::format("Cancelled because {}. Enable its lines with 'scrontab -e' when the "
                        "account has enough.",
                        cause)};
  }
  return {Kind::hold, job,
          fmt::format("Held because {}. It is released when the account has enough.", cause)};
}

}  // namespace

std::string RerunAction::admin_comment() const {
  std::string text = job.admin_comment;
  if (size_t start = text.find(kBudgetNoteStart); start != std::string::npos) {
    const size_t end = std::min(text.find(']', start), text.size() - 1) + 1;
    if (start > 0 && text[start - 1] == ' ') --start;
    text.erase(start, end - start);
  }
  if (reason.empty()) return text;
  std::string note = printable(reason);
  std::ranges::replace(note, ']', ')');
  return fmt::format("{}{}{}{}]", text, text.empty() ? "" : " ", kBudgetNoteStart, note);
}

bool has_budget_note(const JobRecord& job) {
  return job.admin_comment.find(kBudgetNoteStart) != std::string::npos;
}

bool awaits_decision(const JobRecord& job) {
  return job.awaits_start() && (!has_hold(job) || has_budget_note(job));
}

std::vector<RerunAction> RerunPolicy::decide(std::vector<Rerun> reruns, Balances& balances,
                                             Claims& claims) const {
  // Running jobs come first, then jobs that are not held, so a run that was allowed keeps its
  // money.
  std::ranges::sort(reruns, {}, [](const Rerun& each) {
    return std::tuple(awaits_decision(each.job), has_hold(each.job), each.job.submit, each.job.id);
  });
  std::vector<RerunAction> actions;
  for (const auto& [job, claim] : reruns) {
    const bool waits = awaits_decision(job);
    if (!waits && (job.awaits_start() || job.end != 0)) continue;
    const std::vector<Balance*> limits =
        claim ? balances.over(claim->account, claim->uid) : std::vector<Balance*>();
    const Balance* short_of_money =
        claim ? first_without_money(*claim, limits, balances.today()) : nullptr;
    if (claim && short_of_money != nullptr && is_under_budget(job)) {
      if (is_due(job, now)) actions.push_back(stop(job, *claim, short_of_money->is_cap, currency));
      continue;
    }
    if (has_budget_note(job)) actions.push_back(remove_note(job));
    if (!waits || !claim) continue;
    for (Balance* balance : limits) balance->add(*claim, now);
    claims.push_back(*claim);
  }
  return actions;
}

}  // namespace steward::billing
