#include "billing/staffed_office.h"

#include <malloc.h>

#include "base/log.h"

namespace steward::billing {

using namespace std::chrono_literals;

StaffedOffice::StaffedOffice(const std::string& folder, Settings settings)
    : Office(folder, std::move(settings)),
      follower_(ledger()),
      forecaster_(folder),
      sender_(ledger(), folder) {
  note_whether_reporting(*this->settings());
  sending_.emplace("sender", [this] { return send(); });
  forecasting_.emplace("forecaster", [this] { return publish_budget(); });
  following_.emplace("follower", [this] { return follow(); });
}

void StaffedOffice::reconfigure(Settings settings) {
  check_successor(settings);
  note_whether_reporting(settings);
  replace_settings(std::move(settings));
  for (auto* worker : {&sending_, &forecasting_, &following_}) (*worker)->wake();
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
  return std::max(present->interval, std::min<Milliseconds>(taken * 4, 1min));
}

Milliseconds StaffedOffice::follow() {
  const Milliseconds rest = attempt("billing", [&](const Settings& present) {
    follower_.round(present);
    if (!has_caught_up_.exchange(true)) {
      log::info("the ledger is up with Slurm's accounting");
      forecasting_->wake();
    }
  });
  sending_->wake();
  return rest;
}

Milliseconds StaffedOffice::publish_budget() {
  const Milliseconds rest = attempt("balances", [&](const Settings& present) {
    const std::string path = fmt::format("{}/{}", folder(), Budget::kFileName);
    // Runs that ended while we were down may be in neither the queue nor the ledger yet.
    const bool is_old_one_better = !has_caught_up_ && file_exists(path);
    std::string text;
    JsonWriter json(text);
    forecaster_.round(present).write(json);
    if (!is_old_one_better) replace_file(path, text);
  });
  // The controller's reservations must not expire before a snapshot has their jobs.
  return std::min<Milliseconds>(rest, 1min);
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

Strings StaffedOffice::troubles() const {
  const std::lock_guard lock(troubles_mutex_);
  Strings lines;
  for (const auto& [task, trouble] : troubles_) {
    if (!trouble.empty()) lines.push_back(fmt::format("{}: {}", task, trouble));
  }
  return lines;
}

UnixTime StaffedOffice::catch_up() {
  constexpr int64_t kSecondsInTransit = 5;
  const UnixTime now = unix_time();
  following_->wake_and_wait(1min);
  return now - kSecondsInTransit;
}

void StaffedOffice::tell_controller() { forecasting_->wake_and_wait(5s); }

}  // namespace steward::billing
