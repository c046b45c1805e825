#pragma once

#include "server/billing/billing.h"
#include "server/feed/run_consumer.h"

namespace steward::billing {

/// Posts the runs that the follower reads to the ledger, which also holds its position.
class Charger final : public feed::RunConsumer {
 public:
  struct Outcome {
    std::string error;
    /// Whether the ledger has every run that had ended when the round began.
    bool is_complete = false;
    bool sees_account_tree = true;
    std::string unused_price;  ///< Why a price can match no run, if there is such a price.
  };

  /// `on_round` is called after each round.
  Charger(Billing& billing, std::function<void(const Outcome&)> on_round)
      : billing_(billing), on_round_(std::move(on_round)) {}

  Milliseconds interval() const override { return billing_.settings()->interval; }
  Position begin_round(slurm::Database& database, UnixTime now) override;
  void on_runs(slurm::Database& database, const std::vector<JobRun>& runs) override;
  std::set<RunKey> open_runs() override;
  void on_missing(const std::set<RunKey>& runs) override;
  void end_round(std::optional<UnixTime> followed) override;
  void on_error(const std::string& error) override;

 private:
  Billing& billing_;
  std::function<void(const Outcome&)> on_round_;
  bool sees_account_tree_ = true;
  std::string unused_price_;
  bool has_last_round_worked_ = false;
};

}  // namespace steward::billing
