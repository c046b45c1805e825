#include "server/billing/billing_service.h"

#include <malloc.h>

#include "server/billing/budget_file.h"
#include "server/billing/ledger/backups.h"
#include "server/billing/rerun_actions.h"
#include "slurm/api/installation.h"
#include "slurm/client/current_run.h"

namespace steward::billing {

using namespace std::chrono_literals;

StaffedOffice::StaffedOffice(const std::string& directory, Settings settings, BudgetScope scope)
    : Office(directory, std::move(settings)),
      scope_(std::move(scope)),
      follower_(ledger()),
      forecaster_(directory),
      sender_(ledger(), directory) {
  note_whether_reporting(*this->settings());
  checking_.emplace("ledger-check", [this] { return check_ledger(); });
  sending_.emplace("sender", [this] { return send(); });
  forecasting_.emplace("forecaster", [this] { return publish_budget(); });
  following_.emplace("follower", [this] { return follow(); });
}

void StaffedOffice::reconfigure(Settings settings) {
  check_successor(settings);
  note_whether_reporting(settings);
  replace_settings(std::move(settings));
  for (auto* worker : {&checking_, &sending_, &forecasting_, &following_}) (*worker)->wake();
}

void StaffedOffice::note_whether_reporting(const Settings& settings) {
  const bool reports = settings.publish.has_value();
  ledger().write([&](Sql& sql) {
    if (reports != (read_mark(sql, Mark::reporting_since) != 0))
      set_mark(sql, Mark::reporting_since, reports ? unix_time() : 0);
  });
}

/// Returns a rest that leaves Slurm alone most of the time, however large the site.
template <class Work>
Milliseconds StaffedOffice::attempt(std::string_view task, const Work& work) {
  const std::shared_ptr<const Settings> present = settings();
  const auto began = Clock::now();
  try {
    work(*present);
    report(task, "");
  } catch (const Error& error) {
    report(task, error.what());
    return present->interval;
  }
  malloc_trim(0);
  const auto taken = std::chrono::duration_cast<Milliseconds>(Clock::now() - began);
  // One slow round, as during an outage or a takeover, says nothing about the size of the site.
  const std::lock_guard lock(troubles_mutex_);
  const Milliseconds usual = std::min(taken, std::exchange(last_durations_[task], taken));
  return std::max(present->interval, std::min<Milliseconds>(usual * 4, 1min));
}

Milliseconds StaffedOffice::follow() {
  const Milliseconds rest = attempt("billing", [&](const Settings& present) {
    if (follower_.round(present) && !has_caught_up_.exchange(true)) forecasting_->wake();
    if (!std::exchange(has_followed_, true)) log::info("the ledger is up with Slurm's accounting");
    report("accounts", follower_.sees_accounts()
                           ? ""
                           : "slurmdbd hides the hierarchy of accounts, so grants do not cover "
                             "sub-accounts. Run stewardd as SlurmUser");
  });
  sending_->wake();
  return rest;
}

Milliseconds StaffedOffice::publish_budget() {
  std::vector<RerunAction> actions;
  const Milliseconds rest = attempt("balances", [&](const Settings& present) {
    // Runs that ended while we were down may be in neither the queue nor the ledger yet. Until they
    // are, the controller's last snapshot and its reservations are more exact.
    const bool has_caught_up = has_caught_up_;
    Forecaster::Result result = forecaster_.round(present, scope_);
    if (!has_caught_up) return;
    write_snapshot(result.budget);
    actions = std::move(result.actions);
  });
  attempt("holds", [&](const Settings& /*present*/) { carry_out(ledger(), actions); });
  // A requeued job can start again after two minutes, and a scrontab job after one.
  return std::min<Milliseconds>(rest, 1min);
}

void StaffedOffice::write_snapshot(const Budget& budget) {
  std::string text;
  JsonWriter json(text);
  budget.write(json);
  replace_private_file(fmt::format("{}/{}", directory(), Budget::kFileName), text,
                       slurm::slurm_user());
  // A controller on another host cannot read that. It has the last balances without this copy too.
  const std::string shared = shared_with_controllers(Budget::kForBackupName);
  try {
    if (!file_exists(directory_of(shared)) || !slurm::has_backup_controller()) return;
    replace_private_file(shared, text, slurm::slurm_user());
    backup_complaint_.clear();
  } catch (const Error& error) {
    backup_complaint_.report(fmt::format(
        "a backup controller that takes over will get no new balances: {}", error.what()));
  }
}

Milliseconds StaffedOffice::check_ledger() {
  try {
    Sql sql = Ledger::open_for_reading(directory());
    check_integrity(sql);
    report("ledger", "");
    return 24h;
  } catch (const Error& error) {
    report(
        "ledger",
        fmt::format("{}. If the file is damaged, stop stewardd and use 'steward bill restore FILE'",
                    error.what()));
    return 10min;
  }
}

Milliseconds StaffedOffice::send() {
  const std::shared_ptr<const Settings> present = settings();
  if (std::exchange(sent_under_, present) != present) sender_.start_afresh();
  if (!present->publish) {
    report("reports",
           sender_.is_done() ? "" : "messages are waiting, but billing.publish is not set");
    return Worker::kUntilWoken;
  }
  const bool has_more = sender_.round(*present->publish);
  report("reports", sender_.trouble());
  if (has_more) return 0ms;
  return sender_.trouble().empty() ? Worker::kUntilWoken : 250ms;
}

/// Logs a trouble when it begins, changes or ends.
void StaffedOffice::report(std::string_view task, const std::string& trouble) {
  const std::lock_guard lock(troubles_mutex_);
  if (std::exchange(troubles_[task], trouble) == trouble) return;
  if (trouble.empty()) {
    log::info("{}: working again", task);
  } else {
    log::error("{}: {}", task, trouble);
  }
}

std::map<std::string_view, std::string> StaffedOffice::troubles_by_task() const {
  std::unique_lock lock(troubles_mutex_);
  std::map<std::string_view, std::string> all = troubles_;
  lock.unlock();
  // libslurm would wait for many minutes before it reports a slurmdbd that hangs.
  const Milliseconds waited = follower_.waiting_for();
  if (waited > std::clamp<Milliseconds>(settings()->interval * 3, 10s, 30s))
    all["billing"] = fmt::format("slurmdbd has not answered for {} seconds", waited.count() / 1000);
  std::erase_if(all, [](const auto& entry) { return entry.second.empty(); });
  return all;
}

Strings StaffedOffice::troubles() const {
  Strings lines;
  for (const auto& [task, trouble] : troubles_by_task())
    lines.push_back(fmt::format("{}: {}", task, trouble));
  return lines;
}

Strings StaffedOffice::public_troubles() const {
  Strings lines;
  for (auto [task, trouble] : troubles_by_task()) {
    if (task == "reports") trouble = "messages are waiting; see 'steward bill status'";
    if (task == "holds") trouble = "a job cannot be held or released; see 'steward bill status'";
    lines.push_back(fmt::format("{}: {}", task, trouble));
  }
  return lines;
}

bool StaffedOffice::does_controller_answer() const {
  return !troubles_by_task().contains("balances");
}

UnixTime StaffedOffice::catch_up() {
  constexpr int64_t kSecondsInTransit = 5;
  const UnixTime now = unix_time();
  following_->wake_and_wait(1min);
  return now - kSecondsInTransit;
}

void StaffedOffice::tell_controller() { forecasting_->wake_and_wait(5s); }

}  // namespace steward::billing
