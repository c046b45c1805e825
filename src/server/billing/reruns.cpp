#include "server/billing/reruns.h"

namespace steward::billing {
namespace {

using Kind = RerunAction::Kind;

constexpr std::string_view kNoteStart = "[Steward budget: ";
/// A scrontab job is cancelled this long before its next run, which is twice the longest delay
/// between polls. Until then a grant can still pay for the run.
constexpr int64_t kSecondsOfNotice = 120;

/// Unlike JobRecord::is_held(), this counts a hold on a running job, which stops its next run.
bool has_hold(const JobRecord& job) { return job.priority == 0; }

bool has_note(const JobRecord& job) {
  return job.admin_comment.find(kNoteStart) != std::string::npos;
}

/// A run may start between two polls. It is not stopped, but if it has overdrawn the account, a
/// hold prevents the next run.
bool lacks_money(const Claim& claim, const std::vector<Balance*>& limits) {
  return std::ranges::any_of(limits, [&](const Balance* balance) {
    const Money left = balance->available();
    return claim.has_started ? left < Money() : left <= Money() || left < claim.cost;
  });
}

bool is_due(const JobRecord& job, UnixTime now) {
  if (!job.is_cron) return !has_hold(job);
  return job.awaits_start() && job.eligible <= now + kSecondsOfNotice;
}

RerunAction remove_note(const JobRecord& job) {
  return {has_hold(job) ? Kind::release : Kind::remove_note, job};
}

/// The reason does not give the balance, because other users may be able to read a job's comment.
RerunAction stop(const JobRecord& job, const Claim& claim, const std::string& currency) {
  const std::string cause =
      claim.is_unbounded || claim.has_started
          ? fmt::format("account {} has no money left for its next run", claim.account)
          : fmt::format("its next run may cost up to {} {}, which is more than account {} has left",
                        claim.cost.text(2), currency, claim.account);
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
  if (size_t start = text.find(kNoteStart); start != std::string::npos) {
    const size_t end = std::min(text.find(']', start), text.size() - 1) + 1;
    if (start > 0 && text[start - 1] == ' ') --start;
    text.erase(start, end - start);
  }
  if (reason.empty()) return text;
  std::string note = printable(reason);
  std::ranges::replace(note, ']', ')');
  return fmt::format("{}{}{}{}]", text, text.empty() ? "" : " ", kNoteStart, note);
}

bool awaits_decision(const JobRecord& job) {
  return job.restarts > 0 && job.awaits_start() && (!has_hold(job) || has_note(job));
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
        claim ? balances_over(balances, tree, claim->account) : std::vector<Balance*>();
    if (claim && lacks_money(*claim, limits) && is_under_budget(job)) {
      if (is_due(job, now)) actions.push_back(stop(job, *claim, currency));
      continue;
    }
    if (has_note(job)) actions.push_back(remove_note(job));
    if (!waits || !claim) continue;
    for (Balance* balance : limits) balance->add(*claim, now);
    claims.push_back(*claim);
  }
  return actions;
}

}  // namespace steward::billing
