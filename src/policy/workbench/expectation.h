#pragma once

#include "policy/workbench/trial.h"

namespace steward::workbench {

/// The result that a case expects.
class Expectation {
 public:
  static constexpr std::string_view kKeys = "expect rule message fields";

  explicit Expectation(const Yaml& settings);

  /// Throws if it names a rule that the policy lacks, as it could then never hold.
  void check_against(const policy::Policy& policy) const;

  /// Describes each way in which the trial differs from the expectation.
  Strings differences(const Trial& trial, bool has_update) const;

 private:
  enum class Verdict : uint8_t { accepted, rejected, error };
  /// Each field's name, and its value as explain would show it.
  using Fields = std::vector<std::pair<std::string, std::string>>;

  void compare_rule(const Round& round, Strings& found) const;
  void compare_message(const Round& round, Strings& found) const;
  void compare_fields(const Trial& trial, Strings& found) const;

  Verdict verdict_ = Verdict::accepted;
  Yaml rule_;
  Strings message_parts_;
  bool is_silent_ = false;
  std::vector<Fields> components_;
};

}  // namespace steward::workbench
