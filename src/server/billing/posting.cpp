#include "server/billing/posting.h"

#include "core/base/log.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/disputes.h"
#include "server/billing/ledger/entries.h"
#include "server/billing/ledger/open_runs.h"
#include "server/billing/ledger/usage_factors.h"
#include "server/notify/messages.h"
#include "server/notify/outbox.h"

namespace steward::billing {
namespace {

/// A run that Slurm still lists this long after its start has not ended in the second of its start.
constexpr int64_t kSecondsToLast = 120;

class Poster {
 public:
  Poster(Store& store, const Settings& settings, OnLoss on_loss, UnixTime now)
      : store_(store),
        settings_(settings),
        factors_(store),
        reporting_since_(read_mark(store, Mark::reporting_since)),
        on_loss_(on_loss),
        now_(now) {
    if (settings.prices.depends_on(&PriceList::Line::account)) tree_ = read_account_tree(store);
    for (const Dispute& each : open_disputes(store)) disputes_[each.run] = each.kind;
  }

  /// The ledger is read and written for all runs at once, as a server is slow for single rows.
  Posted post(const std::vector<JobRun>& runs) {
    std::set<RunKey> keys;
    for (const JobRun& run : runs) keys.insert(run.key());
    charges_ = current_charges(store_, keys);
    open_runs_ = find_open_runs(store_, keys);
    for (const JobRun& run : runs) post(run);
    write_entries();
    save_open_runs(store_, changed_open_runs_);
    for (const auto& [channel, messages] : messages_) enqueue(store_, channel, messages);
    return posted_;
  }

 private:
  void post(const JobRun& run) {
    if (const auto current = charges_.find(run.key()); current != charges_.end()) {
      compare(current->second, run);
      return;
    }
    end_dispute(run, Dispute::Kind::missing);
    run.end == 0 ? open(run) : charge(run);
  }

  void write_entries() { append(store_, std::exchange(entries_, {})); }

  Terms terms_for(const JobRun& run) const {
    const UnixTime time = run.start == 0 ? run.end : run.start;
    Terms terms = factors_.at(run.qos, time);
    terms.price = settings_.prices.at(
        {run.partition, lowercase(run.qos), tree_.lineage_of(lowercase(run.account))}, time,
        run.gpu_types);
    return terms;
  }

  /// Empty if the run is charged.
  std::string why_it_is_free(const JobRun& run) const {
    if (settings_.charges_lost_runs || run.start == 0) return "";
    if (run.was_refused) return "not charged, because a node failed its health check";
    return run.has_node_failed() ? "not charged, because a node failed" : "";
  }

  bool needs_new_terms(const JobRun& before, const JobRun& run) const {
    return before.start == 0 || before.partition != run.partition ||
           before.has_node_failed() != run.has_node_failed() ||
           (before.account != run.account && !tree_.parents.empty());
  }

  bool is_reported(const JobRun& run, std::string notify::Destination::* routing_key) const {
    return settings_.publish && !(*settings_.publish.*routing_key).empty() &&
           reporting_since_ != 0 && (run.end == 0 || run.end >= reporting_since_);
  }

  bool is_end_reported(const JobRun& run) const {
    return is_reported(run, &notify::Destination::end_routing_key);
  }

  void report_start(const Charge& charge) {
    if (charge.run.start != 0 && is_reported(charge.run, &notify::Destination::routing_key))
      messages_[notify::kJobStarts].push_back(notify::start_message(settings_.currency, charge));
  }

  void open(const JobRun& run) {
    if (run.start == 0) return;
    const bool has_lasted = now_ - run.start > kSecondsToLast;
    if (const auto known = open_runs_.find(run.key()); known != open_runs_.end()) {
      if (has_lasted && !std::exchange(known->second.has_lasted, true))
        changed_open_runs_[run.key()] = known->second;
      return;
    }
    const Terms terms = terms_for(run);
    changed_open_runs_[run.key()] = open_runs_[run.key()] = {terms, run.account, has_lasted};
    report_start({run, terms});
  }

  void charge(const JobRun& run) {
    const auto open = open_runs_.extract(run.key());
    Charge charge{run, open ? open.mapped().terms : terms_for(run)};
    const std::string reason = why_it_is_free(run);
    if (!reason.empty()) charge.terms.price = {};
    entries_.push_back({charge, 0, Entry::Kind::charge, 0, now_, charge.amount(), reason});
    charges_[run.key()] = entries_.back();
    changed_open_runs_.erase(run.key());
    open ? remove_open_run(store_, run.key()) : report_start(charge);
    // `sacctmgr show runawayjobs` gives a run whose end was lost an end equal to its start.
    if (open && open.mapped().has_lasted && (run.end <= run.start || run.start == 0)) {
      open_dispute(
          store_,
          {run.key(), Dispute::Kind::no_length, run.account,
           "the job was seen running, but Slurm's record has no run time, so it was charged 0"});
    }
    if (is_end_reported(run))
      messages_[notify::kJobEnds].push_back(notify::end_message(settings_.currency, charge));
    ++posted_.charged;
  }

  void end_dispute(const JobRun& run, Dispute::Kind kind) {
    const auto found = disputes_.find(run.key());
    if (found != disputes_.end() && found->second == kind) drop_dispute(store_, run.key());
  }

  void compare(Entry& current, const JobRun& run) {
    if (std::string loss = loss_between(current.run, run);
        !loss.empty() && on_loss_ == OnLoss::dispute) {
      open_dispute(store_,
                   {run.key(), Dispute::Kind::changed, current.run.account, std::move(loss)});
      ++posted_.kept;
      return;
    }
    if (run.end == 0) return;
    end_dispute(run, Dispute::Kind::changed);
    const std::string changes = difference(current.run, run);
    if (changes.empty()) return;
    if (run.billed_seconds() > 0) end_dispute(run, Dispute::Kind::no_length);
    correct(current, run, changes);
  }

  void correct(Entry& current, const JobRun& run, const std::string& changes) {
    const std::string reason = "Slurm's record changed: " + changes;
    Charge charge{run, current.terms};
    if (needs_new_terms(current.run, run)) {
      charge.terms = terms_for(run);
      if (!why_it_is_free(run).empty()) charge.terms.price = {};
    }
    const Charge& before = current;
    const int64_t revision = current.revision.value_or(0) + 2;
    const Entry correction{charge,          0,     Entry::Kind::correction, revision, now_,
                           charge.amount(), reason};
    entries_.push_back(
        {before, 0, Entry::Kind::reversal, revision - 1, now_, -current.booked, reason});
    entries_.push_back(correction);
    write_entries();
    move_refunds(before, charge, reason);
    if (current.run.start == 0) report_start(charge);
    if (is_end_reported(run)) {
      for (const auto& message :
           notify::correction_messages(settings_.currency, before, charge, revision / 2))
        messages_[notify::kJobEnds].push_back(message);
    }
    log::info("correcting job {}. {}", job_label(run), reason);
    current = correction;
    ++posted_.corrected;
  }

  /// Refunds move to the account that now pays, and are limited to the new charge.
  void move_refunds(const Charge& before, const Charge& now, const std::string& reason) {
    const Money refunds = refunded(store_, now.run.key());
    if (refunds == Money()) return;
    const auto enter = [&](JobRun run, Money amount) {
      run.start = run.suspended = 0;
      run.end = now_;
      append(store_,
             {{std::move(run)}, 0, Entry::Kind::refund, std::nullopt, now_, amount, reason});
    };
    enter(before.run, refunds);
    enter(now.run, -std::min(refunds, now.amount()));
  }

  Store& store_;
  const Settings& settings_;
  FactorHistory factors_;
  AccountTree tree_;  ///< Empty unless a price depends on the account.
  UnixTime reporting_since_;
  OnLoss on_loss_;
  UnixTime now_;
  std::map<RunKey, Dispute::Kind> disputes_;  ///< Only open disputes.
  std::map<RunKey, Entry> charges_;
  OpenRuns open_runs_;

  // What is not written yet.
  std::vector<Entry> entries_;
  OpenRuns changed_open_runs_;
  std::map<notify::Channel, std::vector<notify::Message>> messages_;
  Posted posted_;
};

}  // namespace

Posted post(Ledger& ledger, const Settings& settings, const std::vector<JobRun>& runs,
            OnLoss on_loss) {
  Posted posted;
  if (runs.empty()) return posted;
  ledger.write([&](Store& store) {
    posted = Poster(store, settings, on_loss, ledger.time().now()).post(runs);
  });
  return posted;
}

}  // namespace steward::billing
