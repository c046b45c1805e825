#include "server/billing/charger.h"

#include "core/base/log.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/disputes.h"
#include "server/billing/ledger/open_runs.h"
#include "server/billing/ledger/usage_factors.h"
#include "server/billing/posting.h"
#include "server/feed/follower.h"

namespace steward::billing {
namespace {

/// Times in the future were written while the clock was ahead, and would make every later window
/// empty or too late. Returns whether there were any.
bool undo_clock_error(Store& store, UnixTime now) {
  const UnixTime began = read_mark(store, Mark::began);
  const UnixTime followed = read_mark(store, Mark::followed);
  const int64_t ahead = std::max(began, followed) - now;
  if (ahead <= feed::Follower::kOverlapSeconds / 2) return false;
  log::error(
      "the ledger was written with a clock at least {} seconds ahead; reading Slurm's accounting "
      "again",
      ahead);
  // Keep the distance between the two marks, which is how long the ledger has been in use.
  if (began > now)
    set_mark(store, Mark::began, Day::of(now - std::max<int64_t>(followed - began, 0)).start());
  // With a small error, the sweeps went back far enough. With a larger one, the length of the
  // error is unknown, so everything is read again.
  set_mark(store, Mark::followed, ahead < feed::Follower::kSweepSeconds / 2 ? now : 0);
  set_mark(store, Mark::reporting_since, std::min(read_mark(store, Mark::reporting_since), now));
  FactorHistory::limit_to(store, now);
  return true;
}

/// A charge cannot be changed, so a misspelled name in a price must be noticed at once.
std::string first_unused_price(const PriceList& prices, slurm::Database& database,
                               const AccountTree& accounts, const slurm::UsageFactors& factors) {
  const Strings gpu_types =
      prices.depends_on(&PriceList::Line::gpu_type) ? database.gpu_types() : Strings();
  for (const PriceList::Line& line : prices.lines) {
    if (!line.gpu_type.empty() && !contains(gpu_types, line.gpu_type))
      return fmt::format(
          "the price for GPU type {0} is not used, because Slurm does not record that type. "
          "Correct "
          "the name, or add gres/gpu:{0} to AccountingStorageTRES",
          line.gpu_type);
    if (!line.qos.empty() && !factors.contains(line.qos))
      return fmt::format("billing.prices names the QOS {}, which Slurm does not have", line.qos);
    if (!line.account.empty() && !accounts.parents.contains(line.account))
      return fmt::format("billing.prices names the account {}, which Slurm does not have",
                         line.account);
  }
  return "";
}

}  // namespace

Charger::Position Charger::begin_round(slurm::Database& database, UnixTime now) {
  database.require_all_jobs_visible();
  const AccountTree accounts = database.account_tree();
  sees_account_tree_ = accounts.parents.contains("root");
  const slurm::UsageFactors factors = database.usage_factors();
  unused_price_ = first_unused_price(billing_.settings()->prices, database, accounts, factors);
  Position position;
  billing_.ledger().write([&](Store& store) {
    const bool was_clock_wrong = undo_clock_error(store, now);
    update_account_tree(store, accounts);
    FactorHistory::observe(store, factors, now, has_last_round_worked_);
    position = {read_mark(store, Mark::followed), read_mark(store, Mark::began), was_clock_wrong};
  });
  return position;
}

void Charger::on_runs(slurm::Database& /*database*/, const std::vector<JobRun>& runs) {
  post(billing_.ledger(), *billing_.settings(), runs);
}

std::set<RunKey> Charger::open_runs() {
  std::set<RunKey> runs;
  billing_.ledger().write([&](Store& store) {
    for (RunKey& run : open_run_keys(store)) runs.insert(std::move(run));
    // Their records may have been repaired.
    for (const Dispute& dispute : open_disputes(store)) runs.insert(dispute.run);
  });
  return runs;
}

void Charger::on_missing(const std::set<RunKey>& runs) {
  billing_.ledger().write([&](Store& store) {
    for (const auto& [run, open] : find_open_runs(store, runs)) {
      open_dispute(
          store,
          {run, Dispute::Kind::missing, open.account,
           "the job was seen to start, but Slurm has lost its record, so it is not charged"});
    }
  });
}

void Charger::end_round(std::optional<UnixTime> followed) {
  if (followed)
    billing_.ledger().write([&](Store& store) { set_mark(store, Mark::followed, *followed); });
  has_last_round_worked_ = true;
  on_round_({.is_complete = followed.has_value(),
             .sees_account_tree = sees_account_tree_,
             .unused_price = unused_price_});
}

void Charger::on_error(const std::string& error) {
  has_last_round_worked_ = false;
  on_round_(
      {.error = error, .sees_account_tree = sees_account_tree_, .unused_price = unused_price_});
}

}  // namespace steward::billing
