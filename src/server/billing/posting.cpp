#include "server/billing/posting.h"

#include "core/base/log.h"
#include "server/billing/ledger/disputes.h"
#include "server/billing/ledger/usage_factors.h"
#include "server/notify/outbox.h"

namespace steward::billing {
namespace {

/// A run that Slurm still lists this long after its start has not ended in the second of its start.
constexpr int64_t kSecondsToLast = 120;

class Poster {
 public:
  Poster(Sql& sql, const Settings& settings, const notify::Issuer& issuer, OnLoss on_loss)
      : sql_(sql),
        settings_(settings),
        issuer_(issuer),
        factors_(sql),
        reporting_since_(read_mark(sql, Mark::reporting_since)),
        on_loss_(on_loss) {
    for (const Dispute& each : open_disputes(sql))
      disputes_[{each.job_id, each.submit}] = each.kind;
  }

  void post(const JobRun& run) {
    if (!is_charged(sql_, run.job_id, run.submit)) {
      end_dispute(run, Dispute::Kind::missing);
      if (run.end == 0) {
        open(run);
      } else {
        charge(run);
      }
    } else if (const auto standing = standing_charge(sql_, run)) {
      compare(*standing, run);
    }
  }

  Posted posted;

 private:
  Terms terms_for(const JobRun& run) const {
    const UnixTime time = run.start == 0 ? run.end : run.start;
    Terms terms = factors_.at(run.qos, time);
    terms.price = settings_.prices.at(run.partition, time);
    return terms;
  }

  std::optional<Terms> terms_at_start(const JobRun& run) {
    Sql::Rows row =
        sql_.query("SELECT factor, assumed, price FROM open_runs WHERE job_id = ? AND submit = ?",
                   {run.job_id, run.submit});
    if (!row.next()) return std::nullopt;
    return Terms{{row.integer(0)}, row.integer(1) != 0, {row.integer(2)}};
  }

  bool is_reported(const JobRun& run, Lane lane) const {
    return settings_.publish && !routing_key(*settings_.publish, lane).empty() &&
           reporting_since_ != 0 && (run.end == 0 || run.end >= reporting_since_);
  }

  void announce(const Charge& charge) {
    if (charge.run.start != 0 && is_reported(charge.run, Lane::start))
      enqueue(sql_, Lane::start, notify::start_message(issuer_, charge));
  }

  void open(const JobRun& run) {
    if (run.start == 0) return;
    const int64_t has_lasted = now_ - run.start > kSecondsToLast ? 1 : 0;
    if (terms_at_start(run)) {
      sql_.run(
          "UPDATE open_runs SET has_lasted = 1 WHERE job_id = ? AND submit = ? AND has_lasted < ?",
          {run.job_id, run.submit, has_lasted});
      return;
    }
    const Terms terms = terms_for(run);
    sql_.run("INSERT INTO open_runs VALUES (?, ?, ?, ?, ?, ?, ?)",
             {run.job_id, run.submit, terms.factor.units, terms.is_assumed ? 1 : 0,
              terms.price.units, run.account, has_lasted});
    announce({run, terms});
  }

  void charge(const JobRun& run) {
    const std::optional<Terms> agreed = terms_at_start(run);
    const Charge charge{run, agreed ? *agreed : terms_for(run)};
    append(sql_, {charge, 0, Entry::Kind::charge, 0, now_, charge.amount()});
    if (agreed) {
      dispute_if_without_length(run);
      sql_.run("DELETE FROM open_runs WHERE job_id = ? AND submit = ?", {run.job_id, run.submit});
    } else {
      announce(charge);
    }
    if (is_reported(run, Lane::end)) enqueue(sql_, Lane::end, notify::end_message(issuer_, charge));
    ++posted.charged;
  }

  /// `sacctmgr show runawayjobs` gives a run whose end was lost an end equal to its start.
  void dispute_if_without_length(const JobRun& run) {
    if (run.end > run.start && run.start != 0) return;
    if (sql_.integer("SELECT has_lasted FROM open_runs WHERE job_id = ? AND submit = ?",
                     {run.job_id, run.submit}) == 0)
      return;
    open_dispute(sql_,
                 {run.job_id, run.submit, Dispute::Kind::no_length, run.account,
                  "it was seen running, but Slurm's record gives it no time, so it was charged 0"});
  }

  void end_dispute(const JobRun& run, Dispute::Kind kind) {
    const auto found = disputes_.find({run.job_id, run.submit});
    if (found != disputes_.end() && found->second == kind)
      drop_dispute(sql_, run.job_id, run.submit);
  }

  void compare(const Entry& standing, const JobRun& run) {
    if (std::string loss = loss_between(standing.run, run);
        !loss.empty() && on_loss_ == OnLoss::dispute) {
      open_dispute(sql_, {run.job_id, run.submit, Dispute::Kind::changed, standing.run.account,
                          std::move(loss)});
      ++posted.kept;
      return;
    }
    if (run.end == 0) return;
    end_dispute(run, Dispute::Kind::changed);
    const std::string changes = difference(standing.run, run);
    if (changes.empty()) return;
    if (run.billed_seconds() > 0) end_dispute(run, Dispute::Kind::no_length);
    correct(standing, run, changes);
  }

  void correct(const Entry& standing, const JobRun& run, const std::string& changes) {
    const std::string reason = "Slurm's record changed: " + changes;
    const bool is_placed_anew = standing.run.start == 0 || standing.run.partition != run.partition;
    const Charge charge{run, is_placed_anew ? terms_for(run) : standing.terms};
    const Charge& before = standing;
    const int64_t revision = standing.revision.value_or(0) + 2;
    append(sql_, {before, 0, Entry::Kind::reversal, revision - 1, now_, -standing.booked, reason});
    append(sql_, {charge, 0, Entry::Kind::correction, revision, now_, charge.amount(), reason});
    move_refunds(before, charge, reason);
    if (standing.run.start == 0) announce(charge);
    if (is_reported(run, Lane::end)) {
      for (const auto& message : notify::correction_messages(issuer_, before, charge, revision / 2))
        enqueue(sql_, Lane::end, message);
    }
    log::info("correcting job {}. {}", job_label(run), reason);
    ++posted.corrected;
  }

  /// A refund goes to whoever pays, and is never more than they do.
  void move_refunds(const Charge& before, const Charge& now, const std::string& reason) {
    const Money refunded{-sql_.integer(
        "SELECT sum(amount) FROM entries WHERE job_id = ? AND submit = ? AND kind = 'refund'",
        {now.run.job_id, now.run.submit})};
    if (refunded == Money()) return;
    const auto enter = [&](JobRun run, Money amount) {
      run.start = run.suspended = 0;
      run.end = now_;
      append(sql_, {{std::move(run)}, 0, Entry::Kind::refund, std::nullopt, now_, amount, reason});
    };
    enter(before.run, refunded);
    enter(now.run, -std::min(refunded, now.amount()));
  }

  Sql& sql_;
  const Settings& settings_;
  const notify::Issuer& issuer_;
  FactorHistory factors_;
  UnixTime reporting_since_;
  OnLoss on_loss_;
  std::map<std::pair<int64_t, UnixTime>, Dispute::Kind> disputes_;  ///< The open ones.
  UnixTime now_ = unix_time();
};

}  // namespace

Posted post(Ledger& ledger, const Settings& settings, const std::vector<JobRun>& runs,
            OnLoss on_loss) {
  Posted posted;
  if (runs.empty()) return posted;
  ledger.write([&](Sql& sql) {
    Poster poster(sql, settings, ledger.issuer(), on_loss);
    for (const JobRun& run : runs) poster.post(run);
    posted = poster.posted;
  });
  return posted;
}

}  // namespace steward::billing
