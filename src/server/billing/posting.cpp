#include "server/billing/posting.h"

#include "core/base/log.h"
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
    for (const Dispute& each : open_disputes(store)) disputes_[each.run] = each.kind;
  }

  void post(const JobRun& run) {
    if (const auto current = current_charge(store_, run.key())) {
      compare(*current, run);
      return;
    }
    end_dispute(run, Dispute::Kind::missing);
    run.end == 0 ? open(run) : charge(run);
  }

  Posted posted;

 private:
  Terms terms_for(const JobRun& run) const {
    const UnixTime time = run.start == 0 ? run.end : run.start;
    Terms terms = factors_.at(run.qos, time);
    terms.price = settings_.prices.at(run.partition, time);
    return terms;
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
      enqueue(store_, notify::kJobStarts, notify::start_message(settings_.currency, charge));
  }

  void open(const JobRun& run) {
    if (run.start == 0) return;
    const bool has_lasted = now_ - run.start > kSecondsToLast;
    if (std::optional<OpenRun> known = find_open_run(store_, run.key())) {
      if (has_lasted && !std::exchange(known->has_lasted, true))
        save_open_run(store_, run.key(), *known);
      return;
    }
    const Terms terms = terms_for(run);
    save_open_run(store_, run.key(), {terms, run.account, has_lasted});
    report_start({run, terms});
  }

  void charge(const JobRun& run) {
    const std::optional<OpenRun> open = find_open_run(store_, run.key());
    const Charge charge{run, open ? open->terms : terms_for(run)};
    append(store_, {charge, 0, Entry::Kind::charge, 0, now_, charge.amount()});
    open ? remove_open_run(store_, run.key()) : report_start(charge);
    // `sacctmgr show runawayjobs` gives a run whose end was lost an end equal to its start.
    if (open && open->has_lasted && (run.end <= run.start || run.start == 0)) {
      open_dispute(
          store_,
          {run.key(), Dispute::Kind::no_length, run.account,
           "the job was seen running, but Slurm's record has no run time, so it was charged 0"});
    }
    if (is_end_reported(run))
      enqueue(store_, notify::kJobEnds, notify::end_message(settings_.currency, charge));
    ++posted.charged;
  }

  void end_dispute(const JobRun& run, Dispute::Kind kind) {
    const auto found = disputes_.find(run.key());
    if (found != disputes_.end() && found->second == kind) drop_dispute(store_, run.key());
  }

  void compare(const Entry& current, const JobRun& run) {
    if (std::string loss = loss_between(current.run, run);
        !loss.empty() && on_loss_ == OnLoss::dispute) {
      open_dispute(store_,
                   {run.key(), Dispute::Kind::changed, current.run.account, std::move(loss)});
      ++posted.kept;
      return;
    }
    if (run.end == 0) return;
    end_dispute(run, Dispute::Kind::changed);
    const std::string changes = difference(current.run, run);
    if (changes.empty()) return;
    if (run.billed_seconds() > 0) end_dispute(run, Dispute::Kind::no_length);
    correct(current, run, changes);
  }

  void correct(const Entry& current, const JobRun& run, const std::string& changes) {
    const std::string reason = "Slurm's record changed: " + changes;
    const bool needs_new_terms = current.run.start == 0 || current.run.partition != run.partition;
    const Charge charge{run, needs_new_terms ? terms_for(run) : current.terms};
    const Charge& before = current;
    const int64_t revision = current.revision.value_or(0) + 2;
    append(store_, {before, 0, Entry::Kind::reversal, revision - 1, now_, -current.booked, reason});
    append(store_, {charge, 0, Entry::Kind::correction, revision, now_, charge.amount(), reason});
    move_refunds(before, charge, reason);
    if (current.run.start == 0) report_start(charge);
    if (is_end_reported(run)) {
      for (const auto& message :
           notify::correction_messages(settings_.currency, before, charge, revision / 2))
        enqueue(store_, notify::kJobEnds, message);
    }
    log::info("correcting job {}. {}", job_label(run), reason);
    ++posted.corrected;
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
  UnixTime reporting_since_;
  OnLoss on_loss_;
  UnixTime now_;
  std::map<RunKey, Dispute::Kind> disputes_;  ///< Only open disputes.
};

}  // namespace

Posted post(Ledger& ledger, const Settings& settings, const std::vector<JobRun>& runs,
            OnLoss on_loss) {
  Posted posted;
  if (runs.empty()) return posted;
  ledger.write([&](Store& store) {
    Poster poster(store, settings, on_loss, ledger.time().now());
    for (const JobRun& run : runs) poster.post(run);
    posted = poster.posted;
  });
  return posted;
}

}  // namespace steward::billing
