#include <array>

#include "policy/engine/rule.h"

namespace steward::policy {

// Each is defined in its own file in rules/.
// NOLINTBEGIN(readability-redundant-declaration): only when the directory is compiled as one unit
extern const RuleType kAddPartitions, kAdvise, kAutoOnboard, kBudget, kDefault, kDefaultOutput,
    kDeny, kEnrichComments, kGpuFeatures, kJobInfo, kLimit, kLimitUser, kLua, kMaintenance,
    kRequireAccount, kRequireGpu, kRestrictInteractive, kRoute, kSet, kTpu;
// NOLINTEND(readability-redundant-declaration)

std::span<const RuleType* const> rule_types() {
  static constexpr std::array kTable{
      &kAddPartitions,
      &kAdvise,
      &kAutoOnboard,
      &kBudget,
      &kDefault,
      &kDefaultOutput,
      &kDeny,
      &kEnrichComments,
      &kGpuFeatures,
      &kJobInfo,
      &kLimit,
      &kLimitUser,
      &kLua,
      &kMaintenance,
      &kRequireAccount,
      &kRequireGpu,
      &kRestrictInteractive,
      &kRoute,
      &kSet,
      &kTpu,
  };
  return kTable;
}

}  // namespace steward::policy
