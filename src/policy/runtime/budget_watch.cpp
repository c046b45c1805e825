#include "policy/runtime/budget_watch.h"

#include <unistd.h>

#include "core/base/calendar.h"
#include "core/base/error.h"
#include "core/os/host.h"

namespace steward::policy {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kReservationsPrefix = "reserved-";
constexpr size_t kLargestFile = size_t{64} << 20;
constexpr size_t kMostFiles = 100'000;
constexpr int64_t kMinute = 60'000;
constexpr Milliseconds kBetweenSaves = 20ms;

}  // namespace

BudgetWatch::BudgetWatch(const std::string& state_directory, std::function<bool()> is_in_charge)
    : directory_(fmt::format("{}/{}", state_directory, Budget::kSharedDirectory)),
      own_file_(fmt::format("{}{}-{}-{}.json", kReservationsPrefix, short_host_name(), getpid(),
                            unix_milliseconds())),
      is_in_charge_(std::move(is_in_charge)),
      worker_("steward-budget", [this] { return poll(); }) {}

void BudgetWatch::follow(const std::optional<BudgetSource>& source) {
  std::unique_lock lock(mutex_);
  const bool is_first = !std::exchange(source_, source);
  lock.unlock();
  // The wait is short, in case a file system hangs.
  if (source) worker_.wake_and_wait(is_first ? 1500ms : 100ms);
}

Milliseconds BudgetWatch::poll() {
  std::unique_lock lock(mutex_);
  if (!source_) return Worker::kUntilWoken;
  const BudgetSource source = *source_;
  lock.unlock();

  const auto began = Clock::now();
  read_reservations();
  read_snapshot(shared_path(Budget::kSavedName));
  read_snapshot(shared_path(Budget::kForBackupName));
  read_snapshot(source.path);
  const bool is_in_charge = is_in_charge_();
  if (is_in_charge) {
    report_age(source);
    // Saved first, because the saved reservations omit the jobs that the snapshot includes.
    save_snapshot();
  }
  const uint64_t saved_before = reservations_saved_;
  save_reservations();
  if (is_in_charge) remove_unused_files();
  if (reservations_saved_ != saved_before) return kBetweenSaves;
  const auto taken = std::chrono::duration_cast<Milliseconds>(Clock::now() - began);
  return std::clamp<Milliseconds>(taken * 4, 100ms, 500ms);
}

std::string BudgetWatch::shared_path(std::string_view name) const {
  return fmt::format("{}/{}", directory_, name);
}

void BudgetWatch::write_shared(std::string_view name, std::string_view text) const {
  make_directory(directory_of(directory_));
  make_directory(directory_, 0700);
  replace_file(shared_path(name), text, 0600);
}

bool BudgetWatch::has_changed(const std::string& path) {
  const FileStamp stamp = FileStamp::of(path);
  return std::exchange(stamps_[path], stamp) != stamp;
}

/// If the file is missing or broken, the last balances stay in force.
void BudgetWatch::read_snapshot(const std::string& path) {
  if (!has_changed(path)) return;
  std::shared_ptr<const Budget> found;
  try {
    found = BudgetSource{path}.read();
  } catch (const Error& error) {
    log::error("rule budget: {}", error.what());
  }
  const int64_t now = unix_milliseconds();
  const bool has_clock_gone_back = budget_ && budget_->time > now + kMinute;
  if (!found || (budget_ && found->time <= budget_->time && !has_clock_gone_back)) return;
  budget_ = found;
  if (path == shared_path(Budget::kSavedName)) saved_budget_ = found;
  const std::lock_guard lock(mutex_);
  reservations_.adopt(std::move(found), now);
}

void BudgetWatch::read_reservations() {
  try {
    Strings names = file_exists(directory_) ? list_directory(directory_, kMostFiles) : Strings();
    std::erase_if(names, [](const std::string& name) {
      return !name.starts_with(kReservationsPrefix) || !name.ends_with(".json");
    });
    for (const std::string& old : std::exchange(reservation_files_, names)) {
      if (!contains(names, old)) stamps_.erase(shared_path(old));
    }
    read_error_.clear();
  } catch (const Error& error) {
    read_error_.report(fmt::format("rule budget: {}", error.what()));
  }
  for (const std::string& name : reservation_files_) {
    if (name == own_file_ || !has_changed(shared_path(name))) continue;
    try {
      Reservations::List list = Reservations::from_json(read_file(shared_path(name), kLargestFile));
      const std::lock_guard lock(mutex_);
      reservations_.inherit(name, std::move(list), unix_milliseconds());
    } catch (const Error& error) {
      // The controller in charge may just have removed it.
      if (file_exists(shared_path(name)))
        log::error("rule budget: {}: {}", shared_path(name), error.what());
    }
  }
}

void BudgetWatch::report_age(const BudgetSource& source) {
  if (!budget_) {
    age_error_.report(
        fmt::format("rule budget: there is no {}; is stewardd running?", source.path));
  } else if (unix_milliseconds() - budget_->time > source.stale_after.count()) {
    age_error_.report(fmt::format(
        "rule budget: stewardd's last snapshot, of {}, is stale; is stewardd running? Its balances "
        "stay in force, less the cost of each job accepted since",
        time_text(budget_->time / 1000)));
  } else {
    age_error_.clear();
  }
}

void BudgetWatch::save_reservations() {
  std::unique_lock lock(mutex_);
  if (reservations_made_ == reservations_saved_) return;
  const uint64_t made = reservations_made_;
  reservations_.merge_before(unix_milliseconds() - 2 * kMinute);
  const Reservations::List list = reservations_.own();
  lock.unlock();
  write_shared(own_file_, Reservations::to_json(list));
  reservations_saved_ = made;
}

void BudgetWatch::save_snapshot() {
  if (budget_ == saved_budget_) return;
  std::string text;
  JsonWriter json(text);
  budget_->write(json);
  write_shared(Budget::kSavedName, text);
  saved_budget_ = budget_;
  has_changed(shared_path(Budget::kSavedName));
}

void BudgetWatch::remove_unused_files() {
  for (const std::string& name : reservation_files_) {
    std::unique_lock lock(mutex_);
    const bool is_needed =
        name == own_file_ ? !reservations_.own().empty() : reservations_.has_any_of(name);
    lock.unlock();
    if (is_needed ||
        (name != own_file_ && FileStamp::of(shared_path(name)) != stamps_[shared_path(name)]))
      continue;
    unlink(shared_path(name).c_str());
  }
}

Funds BudgetWatch::funds() {
  const std::lock_guard lock(mutex_);
  return reservations_.funds();
}

bool BudgetWatch::has_dates() {
  const std::lock_guard lock(mutex_);
  const auto& budget = reservations_.funds().budget;
  return budget && budget->has_dates;
}

void BudgetWatch::reserve(Strings lineage, uint32_t uid, Money amount) {
  std::unique_lock lock(mutex_);
  reservations_.add({unix_milliseconds(), std::move(lineage), amount, uid});
  ++reservations_made_;
  // The reservation is saved at once, because on newer Slurm a reconfigure ends the process without
  // telling its plugins.
  const auto now = Clock::now();
  if (now - last_woken_ < kBetweenSaves) return;
  last_woken_ = now;
  lock.unlock();
  worker_.wake();
}

void BudgetWatch::flush() { worker_.wake_and_wait(1s); }

}  // namespace steward::policy
