#pragma once

#include "node/health/line_history.h"
#include "node/health/result.h"
#include "node/health/settings.h"

namespace steward::node {

/// A misspelt scratch path, command or resctrl group fails on every node, like a wrong line of
/// nhc.conf. So a setting that is new to a node is on trial in the same way: see health/trial.h.
/// A setting is named by a text that changes when the setting does.
class SettingTrials {
 public:
  SettingTrials(std::string node, health::TrialLimit limit)
      : node_(std::move(node)), limit_(limit) {}

  static health::LineHistory::Lines fingerprints_of(const Strings& settings);

  /// Whether the setting has worked here, or was among the first that the node saw.
  bool trusts(const std::string& setting) const;
  /// After a stage of a job, with the settings that worked in it. The first time, the node trusts
  /// `all` its settings.
  void remember(const Strings& passed, const Strings& all) const;

  /// Drains the node, with `leader` and `cause` as the reason. Returns false if the setting is not
  /// trusted and the limit leaves the node in service; the job then goes without that setting.
  bool drain(const std::string& setting, bool is_trusted, std::string_view leader,
             const std::string& cause) const;
  void forget_failure(const std::string& setting) const;

  /// For the health checks to report: those of these settings that last failed on trial.
  std::vector<health::Finding> warnings(const Strings& settings) const;

 private:
  std::string failure_note(const std::string& setting) const;

  std::string node_;
  health::TrialLimit limit_;
};

}  // namespace steward::node
