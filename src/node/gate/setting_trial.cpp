#include "node/gate/setting_trial.h"

#include <unistd.h>

#include "core/base/hash.h"
#include "core/base/log.h"
#include "node/health/node_state.h"
#include "node/health/trial.h"

namespace steward::node {
namespace {

using health::LineHistory;
using health::NodeState;

/// Seconds. This delay keeps each job from loading the list of all nodes.
constexpr UnixTime kQueryInterval = 300;
/// A failure note holds the cause, which may follow this prefix.
constexpr std::string_view kOverLimit = "over the limit: ";

}  // namespace

std::string SettingTrials::failure_note(const std::string& setting) const {
  return fmt::format("{}/failing-{}-{:x}", NodeState::directory(), node_, stable_hash(setting));
}

LineHistory::Lines SettingTrials::fingerprints_of(const Strings& settings) {
  LineHistory::Lines all;
  for (const std::string& setting : settings) all.insert(stable_hash(setting));
  return all;
}

bool SettingTrials::trusts(const std::string& setting) const {
  return LineHistory::of(node_).trusts_setting(stable_hash(setting));
}

void SettingTrials::remember(const Strings& passed, const Strings& all) const {
  LineHistory::change(node_, [&](LineHistory& stored) {
    stored.see_settings(fingerprints_of(all));
    stored.settings.merge(fingerprints_of(passed));
  });
  for (const std::string& setting : passed) forget_failure(setting);
}

void SettingTrials::forget_failure(const std::string& setting) const {
  unlink(failure_note(setting).c_str());
}

bool SettingTrials::drain(const std::string& setting, bool is_trusted, std::string_view prefix,
                          const std::string& cause) const {
  const std::string reason = std::string(prefix) + printable(cause);
  if (is_trusted) {
    log::error("{}", health::drain(node_, reason, false, prefix));
    return true;
  }
  const std::string note = failure_note(setting);
  const bool was_over_limit = NodeState::load(note).starts_with(kOverLimit) &&
                              unix_time() - FileStamp::of(note).changed_seconds < kQueryInterval;
  if (was_over_limit) return false;
  std::optional<std::string> message;
  std::string_view why_not = "health.trial_limit allows no more drains for such settings";
  try {
    message = health::drain_within_limit(
        node_, limit_,
        {.reason = reason, .notice = {.trial_lines = 1, .first_problem = cause}, .prefix = prefix});
  } catch (const Error& error) {
    log::error("{}", health::query_failure_text(node_, error));
    why_not = "the other drained nodes could not be counted";
  }
  NodeState::save(note, fmt::format("{}{}", message ? "" : kOverLimit, cause));
  log::error("{}", message.value_or(fmt::format(
                       "{} is not drained, because the setting is new and may be a mistake; {}",
                       node_, why_not)));
  return message.has_value();
}

std::vector<health::Finding> SettingTrials::warnings(const Strings& settings) const {
  std::vector<health::Finding> found;
  for (const std::string& setting : settings) {
    std::string cause = NodeState::load(failure_note(setting));
    if (cause.empty()) continue;
    if (cause.starts_with(kOverLimit)) cause.erase(0, kOverLimit.size());
    found.push_back({.check = setting,
                     .result = {health::Status::warning, std::move(cause)},
                     .is_on_trial = true,
                     .fingerprint = stable_hash(setting)});
  }
  return found;
}

}  // namespace steward::node
