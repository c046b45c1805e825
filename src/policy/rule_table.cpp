#include <array>

#include "policy/rule.h"

namespace steward::policy {

// Each is defined in its own file in rules/.
extern const RuleType kAddPartitions, kAutoOnboard, kDefaultOutput, kEnrichComments, kGpuFeatures,
    kJobInfo, kLua, kRequireAccount, kRequireGpu, kRestrictInteractive, kTpu;

std::span<const RuleType* const> rule_types() {
  static constexpr std::array kTable{
      &kAddPartitions, &kAutoOnboard, &kDefaultOutput,  &kEnrichComments, &kGpuFeatures,
      &kJobInfo,       &kLua,         &kRequireAccount, &kRequireGpu,     &kRestrictInteractive,
      &kTpu,
  };
  return kTable;
}

}  // namespace steward::policy
