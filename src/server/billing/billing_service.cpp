#include "server/billing/billing_service.h"

#include "server/billing/budget_file.h"
#include "server/billing/ledger/backups.h"
#include "server/billing/rerun_actions.h"

namespace steward::billing {
namespace {

using namespace std::chrono_literals;

notify::Routes routes_to(const notify::Destination& destination) {
  return {destination.url,
          [destination] { return notify::publisher_for(destination); },
          {{notify::kJobStarts, destination.routing_key},
           {notify::kJobEnds, destination.end_routing_key}}};
}

/// Empty if `work` does not throw.
std::string error_of(const std::function<void()>& work) {
  try {
    work();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

BillingService::BillingService(Storage& storage, Settings settings, BudgetScope scope,
                               feed::Feed& feed, feed::Problems& problems, slurm::Client& slurm,
                               const TimeSource& time)
    : Billing(storage, std::move(settings), slurm, time),
      feed_(feed),
      problems_(problems),
      scope_(std::move(scope)),
      charger_(*this, [this](const Charger::Outcome& outcome) { on_charger_round(outcome); }),
      forecaster_(storage, time) {
  record_whether_reporting(*this->settings());
  outbox_reader_ = reader();
  make_directory(storage.directory());
  feed_.add(charger_);
  feed_.add("forecaster", *this);
  checking_.emplace("ledger-check", [this] { return check_ledger(); });
  sending_.emplace("sender", [this] { return send(); });
}

void BillingService::reconfigure(Settings settings) {
  record_whether_reporting(settings);
  replace_settings(std::move(settings));
  checking_->wake();
  sending_->wake();
  feed_.poll_now(*this);
  feed_.follow_now();
}

void BillingService::record_whether_reporting(const Settings& settings) {
  const bool reports = settings.publish.has_value();
  ledger().write([&](Store& store) {
    if (reports != (read_mark(store, Mark::reporting_since) != 0))
      set_mark(store, Mark::reporting_since, reports ? time().now() : 0);
  });
}

void BillingService::on_consumer_round(const std::string& name, const std::string& error) {
  problems_.set(name, error);
  sending_->wake();
}

void BillingService::on_charger_round(const Charger::Outcome& outcome) {
  if (outcome.is_complete && !has_caught_up_.exchange(true)) feed_.poll_now(*this);
  if (outcome.error.empty() && !std::exchange(has_followed_, true))
    log::info("the ledger is following Slurm's accounting");
  problems_.set("accounts", outcome.sees_account_tree
                                ? ""
                                : "slurmdbd hides the hierarchy of accounts, so grants do not "
                                  "cover sub-accounts. Run stewardd as SlurmUser");
  problems_.set("prices", outcome.unused_price);
  on_consumer_round("billing", outcome.error);
}

Milliseconds BillingService::on_poll(feed::Poll& poll) {
  const std::shared_ptr<const Settings> current = settings();
  const Clock::time_point began = time().steady();
  std::vector<RerunAction> actions;
  const std::string error = error_of([&] {
    // Runs that ended while stewardd was down may be in neither the queue nor the ledger yet. Until
    // they are in the ledger, the controller's last budget and its reservations are more exact.
    const bool has_caught_up = has_caught_up_;
    Forecaster::Result result = forecaster_.round(poll, *current, scope_);
    if (!has_caught_up) return;
    // This write also fails if another stewardd has taken over, so that only that one acts.
    ledger().write([&](Store& store) {
      if (result.claims) save_claims(store, *result.claims);
    });
    write_budget(result.budget, poll);
    actions = std::move(result.actions);
  });
  problems_.set("balances", error);
  const Milliseconds delay = error.empty()
                                 ? pace_.delay_after(time().steady() - began, current->interval)
                                 : current->interval;
  problems_.report("holds", [&] { execute(slurm(), ledger(), actions); });
  // A requeued job can start again after two minutes, and a scrontab job after one.
  return std::min<Milliseconds>(delay, 1min);
}

void BillingService::write_budget(const Budget& budget, feed::Poll& poll) {
  std::string text;
  JsonWriter json(text);
  budget.write(json);
  const slurm::LocalSettings local = slurm().settings();
  replace_private_file(fmt::format("{}/{}", storage().directory(), Budget::kFileName), text,
                       local.slurm_user);

  // A controller on another host cannot read that file. Without this copy it keeps its last budget.
  const std::string shared = shared_with_controllers(local.state_directory, Budget::kForBackupName);
  try {
    if (file_exists(directory_of(shared)) && poll.has_backup_controller())
      replace_private_file(shared, text, local.slurm_user);
    backup_error_.clear();
    problems_.set("controllers", "");
  } catch (const Error& error) {
    // With PostgreSQL, the controller that is in charge may be on the other host right now.
    if (storage().is_postgres())
      problems_.set("controllers",
                    fmt::format("the other controller gets no balances: {}", error.what()));
    backup_error_.report(fmt::format(
        "a backup controller that takes over will get no new balances: {}", error.what()));
  }
}

Milliseconds BillingService::check_ledger() {
  std::string error = error_of([&] { check_integrity(*reader()); });
  if (!error.empty() && !storage().is_postgres())
    error += ". If the file is damaged, stop stewardd and use 'steward bill restore FILE'";
  problems_.set("ledger", error);
  return error.empty() ? 24h : 10min;
}

Milliseconds BillingService::send() {
  const std::shared_ptr<const Settings> current = settings();
  if (!current->publish) {
    problems_.set("reports", !contains(notify::destinations_in_outbox(*outbox_reader_),
                                       notify::kJobEnds.destination)
                                 ? ""
                                 : "messages are waiting, but billing.publish is not set");
    return Worker::kUntilWoken;
  }
  if (std::exchange(sender_settings_, current) != current)
    sender_.emplace(ledger(), *outbox_reader_, routes_to(*current->publish), time());
  const bool has_more = sender_->round();
  problems_.set("reports", sender_->problem());
  if (has_more) return 0ms;
  return sender_->problem().empty() ? Worker::kUntilWoken : 250ms;
}

std::map<std::string, std::string> BillingService::problems_by_task() const {
  std::map<std::string, std::string> all = problems_.all();
  // libslurm waits for many minutes before it reports that slurmdbd does not answer.
  const Milliseconds waited = feed_.follower().waiting_for();
  if (waited > std::clamp<Milliseconds>(settings()->interval * 3, 10s, 30s))
    all["billing"] = fmt::format(
        "slurmdbd has not answered for {} seconds, or a consumer of its records is stuck",
        waited.count() / 1000);
  return all;
}

Strings BillingService::task_problems() const {
  Strings lines;
  for (const auto& [task, problem] : problems_by_task())
    lines.push_back(fmt::format("{}: {}", task, problem));
  return lines;
}

Strings BillingService::public_problems() const {
  constexpr std::array<std::string_view, 4> kPublic{"accounts", "balances", "billing", "ledger"};
  Strings lines;
  for (const auto& [task, problem] : problems_by_task())
    lines.push_back(fmt::format(
        "{}: {}", task, contains(kPublic, task) ? problem : "failing; see 'steward bill status'"));
  return lines;
}

UnixTime BillingService::catch_up() {
  constexpr int64_t kSecondsInTransit = 5;
  const UnixTime now = time().now();
  feed_.follow_now(1min);
  return now - kSecondsInTransit;
}

void BillingService::publish_balances() { feed_.poll_now(*this, 5s); }

}  // namespace steward::billing
