#include "policy/runtime/policy_loader.h"

#include <bit>

#include "core/config/last_good.h"

namespace steward::policy {
namespace {

constexpr unsigned kPollsToFirstTry = 20;

bool are_unchanged(const ConfigFiles::Stamps& stamps) {
  return std::ranges::all_of(
      stamps, [](const auto& entry) { return FileStamp::of(entry.first) == entry.second; });
}

/// Detects files that still load but were truncated by a full disk. Returns the error, or an empty
/// string.
std::string find_truncation(const ConfigFiles& now, const Policy& policy,
                            const ConfigFiles& before) {
  for (const auto& [path, text] : now.contents()) {
    const auto old = before.contents().find(path);
    if (old == before.contents().end() || old->second == text || path.ends_with('/')) continue;
    if (text.empty()) return path + " has become empty. If that is intended, write a comment in it";
    if (path == now.main_path() && policy.rules.empty() && old->second.starts_with(text) &&
        text.find("[]") == std::string::npos &&
        old->second.find("use", text.size()) != std::string::npos)
      return path +
             " is truncated and has lost all of its rules. If that is intended, write 'rules: []' "
             "under "
             "'policy:'";
  }
  return "";
}

bool are_equivalent(const ConfigFiles& a, const ConfigFiles& b) {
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

ConfigFiles::Stamps PolicyLoader::current_stamps() const {
  ConfigFiles::Stamps now = watched_;
  now.try_emplace(locate_());
  for (auto& [path, stamp] : now) stamp = FileStamp::of(path);
  return now;
}

bool PolicyLoader::poll(bool is_in_charge) {
  const bool is_taking_charge = is_in_charge && !std::exchange(was_in_charge_, true) && has_polled_;
  was_in_charge_ = is_in_charge;
  bool is_new = follow();
  if (is_taking_charge) is_new |= take_charge();
  // Saves only once the files are stable, because what was read at start-up may have been half
  // written.
  if (is_in_charge && is_settled_ && !is_saved_) save();
  return is_new;
}

/// Another controller may have saved its policy meanwhile. If our files are broken, that is the
/// last good one.
bool PolicyLoader::take_charge() {
  is_saved_ = !loaded_.error.empty();
  if (loaded_.error.empty() || !file_exists(saved_path_)) return false;
  std::optional<ConfigFiles> ours = std::exchange(good_, std::nullopt);
  fall_back();
  if (!good_) good_ = std::move(ours);
  return true;
}

bool PolicyLoader::follow() {
  if (!has_polled_) return has_polled_ = reload();
  if (ConfigFiles::Stamps now = current_stamps(); now != watched_) {
    watched_ = std::move(now);
    is_settled_ = false;
    polls_in_error_ = 0;
    return false;
  }
  // The cause may be temporary and change no file, such as a lack of file descriptors. The retries
  // get rarer, since each may wait seconds for a Lua file to load.
  polls_in_error_ = loaded_.error.empty() ? 0 : polls_in_error_ + 1;
  const bool tries_again = polls_in_error_ % kPollsToFirstTry == 0 &&
                           std::has_single_bit(polls_in_error_ / kPollsToFirstTry);
  return (!is_settled_ || tries_again) && reload();
}

std::string PolicyLoader::truncation_in(const Attempt& attempt) const {
  if (good_) return find_truncation(attempt.files, *attempt.result.policy, *good_);
  try {
    return find_truncation(attempt.files, *attempt.result.policy, read_last_good(saved_path_));
  } catch (const Error&) {
    return "";  // There is nothing to compare them with.
  }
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
  if (attempt.result.policy) {
    if (std::string loss = truncation_in(attempt); !loss.empty())
      attempt.result = {.error = std::move(loss)};
  }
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

  if (loaded_.error.empty() && good_ && are_equivalent(*good_, attempt.files)) return false;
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
    Attempt attempt(good_ ? good_->accepted_copy() : read_last_good(saved_path_));
    if (!attempt.result.policy) throw Error("{}", attempt.result.error);
    watched_.insert(attempt.files.stamps().begin(), attempt.files.stamps().end());
    // If no switch has changed, the policy in force stays, with the state of its scripts.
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
    make_directory(directory_of(saved_path_));
    save_last_good(saved_path_, *good_);
    is_saved_ = true;
    save_failure_.clear();
  } catch (const Error& error) {
    save_failure_.report(
        fmt::format("cannot save the policy for the next start: {}", error.what()));
  }
}

}  // namespace steward::policy
