#pragma once

#include "policy/engine/decision.h"

namespace steward::policy {

/// One way in which a request is treated differently.
struct Change {
  enum class Kind : uint8_t { rejected, accepted, other_rule, edited, warned };
  static constexpr std::array<std::string_view, 5> kKindNames{"rejected", "accepted", "other_rule",
                                                              "edited", "warned"};

  Kind kind;
  std::string rule;  ///< The rule that causes the difference; empty if no rule does.
  std::string detail;
};

std::vector<Change> changes_between(const Decision& old, const Decision& now);

/// What the rules in shadow mode would have changed.
std::vector<Change> changes_in_shadow(const Decision& decision);

}  // namespace steward::policy
