#include "policy/runtime/policy_loader.h"

#include <bit>

#include "policy/runtime/saved_policy.h"

namespace steward::policy {
namespace {

constexpr unsigned kPollsToFirstTry = 20;

bool are_unchanged(const ConfigFiles::Stamps& stamps) {
  return std::ranges::all_of(
      stamps, [](const auto& entry) { return FileStamp::of(entry.first) == entry.second; });
}

bool say_the_same(const ConfigFiles& a, const ConfigFiles& b) {
  return a.main_path() == b.main_path() && a.contents() == b.contents() &&
         a.switches_on() == b.switches_on() && a.touches() == b.touches();
}

}  // namespace

PolicyLoader::Attempt::Attempt(ConfigFiles source) : files(std::move(source)) {
  try {
    result.policy = std::make_shared<Policy>(Policy::load(files));
  } catch (const Error& error) {
    result.error = error.what();
  }
}

ConfigFiles::Stamps PolicyLoader::look() const {
  ConfigFiles::Stamps now = watched_;
  now.try_emplace(locate_());
  for (auto& [path, stamp] : now) stamp = FileStamp::of(path);
  return now;
}

bool PolicyLoader::poll() {
  if (!has_polled_) return has_polled_ = reload();
  if (ConfigFiles::Stamps now = look(); now != watched_) {
    watched_ = std::move(now);
    is_settled_ = false;
    polls_in_error_ = 0;
    return false;
  }
  // The cause may have been passing, such as a lack of file descriptors, and left no stamp changed.
  // The tries grow rarer, since each may leave a thread stuck in the top level of some Lua.
  polls_in_error_ = loaded_.error.empty() ? 0 : polls_in_error_ + 1;
  const bool tries_again = polls_in_error_ % kPollsToFirstTry == 0 &&
                           std::has_single_bit(polls_in_error_ / kPollsToFirstTry);
  const bool is_new = (!is_settled_ || tries_again) && reload();
  // Not before: what was read at start-up may have been half written.
  if (is_settled_ && !is_saved_) save();
  return is_new;
}

bool PolicyLoader::reload() {
  Attempt attempt{ConfigFiles(locate_())};
  const auto was_watched = [&](const auto& entry) { return watched_.contains(entry.first); };
  const bool names_new_files = !std::ranges::all_of(attempt.files.stamps(), was_watched);
  if (has_polled_ && (names_new_files || !are_unchanged(watched_))) {
    watched_.insert(attempt.files.stamps().begin(), attempt.files.stamps().end());
    return false;
  }
  watched_ = attempt.files.stamps();
  is_settled_ = has_polled_;

  if (!attempt.result.policy) {
    const bool is_new_error = attempt.result.error != loaded_.error;
    loaded_.error = attempt.result.error;
    fall_back();
    if (!is_new_error) return true;
    for (const std::string_view line : split(loaded_.error, "\n")) log::error("{}", line);
    log::error("{}", loaded_.policy ? "the last good policy stays in force"
                                    : "there is no good policy, so only root can submit jobs");
    return true;
  }

  if (loaded_.error.empty() && good_ && say_the_same(*good_, attempt.files)) return false;
  for (const std::string& warning : attempt.files.warnings()) log::info("warning: {}", warning);
  loaded_ = std::move(attempt.result);
  good_ = std::move(attempt.files);
  is_saved_ = false;
  return true;
}

/// Compiles the last good files again, since a switch such as sharp-disabled may have moved.
void PolicyLoader::fall_back() {
  try {
    if (!good_ && !file_exists(saved_path_)) return;
    Attempt attempt(good_ ? ConfigFiles(good_->main_path(), good_->contents())
                          : read_saved_policy(saved_path_));
    if (!attempt.result.policy) throw Error("{}", attempt.result.error);
    watched_.insert(attempt.files.stamps().begin(), attempt.files.stamps().end());
    // Otherwise the one in force stays, with whatever its scripts remember.
    if (good_ && good_->switches_on() == attempt.files.switches_on()) return;
    loaded_.policy = std::move(attempt.result.policy);
    good_ = std::move(attempt.files);
  } catch (const Error& error) {
    log::error("cannot use the saved policy: {}", error.what());
  }
}

void PolicyLoader::save() {
  if (!good_) return;
  try {
    make_directory(folder_of(saved_path_));
    save_policy(saved_path_, *good_);
    is_saved_ = true;
    save_failure_.clear();
  } catch (const Error& error) {
    save_failure_.raise(fmt::format("cannot save the policy for the next start: {}", error.what()));
  }
}

}  // namespace steward::policy
