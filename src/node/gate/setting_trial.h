#pragma once

#include "node/health/line_history.h"
#include "node/health/result.h"
#include "node/health/settings.h"

namespace steward::node {

/// A misspelt scratch path, command or resctrl group fails on every node, like a wrong line of
/// nhc.conf. So a setting that is new to a node is on trial in the same way; see health/trial.h. A
/// setting's name is a text that changes whenever the setting changes.
class SettingTrials {
 public:
  SettingTrials(std::string node, health::TrialLimit limit)
      : node_(std::move(node)), limit_(limit) {}

  static health::LineHistory::Lines fingerprints_of(const Strings& settings);

  /// Whether the setting has worked here, or was among the first that the node saw.
  bool trusts(const std::string& setting) const;
  /// Called after a prolog or an epilog, with the settings that worked. On the first call, the node
  /// trusts `all` its settings.
  void remember(const Strings& passed, const Strings& all) const;

  /// Drains the node, with `prefix` and `cause` as the reason. Returns false if the setting is not
  /// trusted and the limit leaves the node in service. The job then runs without that setting.
  bool drain(const std::string& setting, bool is_trusted, std::string_view prefix,
             const std::string& cause) const;
  void forget_failure(const std::string& setting) const;

  /// A warning for each of these settings that is on trial and failed the last time.
  std::vector<health::Finding> warnings(const Strings& settings) const;

 private:
  std::string failure_note(const std::string& setting) const;

  std::string node_;
  health::TrialLimit limit_;
};

}  // namespace steward::node
