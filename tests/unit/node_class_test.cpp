#include "slurm/api/node_class.h"

#include <gtest/gtest.h>

#include <map>

#include "slurm/api/api.h"

namespace steward::slurm {
namespace {

using enum NodeClass;

TEST(NodeClass, IsCorrectForCommonStates) {
  constexpr uint64_t kIdle = NODE_STATE_IDLE;
  constexpr uint64_t kBusy = NODE_STATE_ALLOCATED;
  constexpr uint64_t kDown = NODE_STATE_DOWN;
  const std::vector<std::pair<uint64_t, NodeClass>> cases{
      {kIdle, idle},
      {kIdle | NODE_STATE_PLANNED, idle},
      {kIdle | NODE_STATE_CLOUD | NODE_STATE_POWERED_DOWN, idle},
      {kIdle | NODE_STATE_COMPLETING, allocated},
      {NODE_STATE_MIXED, allocated},
      {kBusy | NODE_STATE_POWERING_UP | NODE_STATE_NO_RESPOND, allocated},
      {kBusy | NODE_STATE_REBOOT_REQUESTED, allocated},
      {kBusy | NODE_STATE_RES, allocated},
      {kIdle | NODE_STATE_RES, reserved},
      {kBusy | NODE_STATE_DRAIN, draining},
      {kBusy | NODE_STATE_FAIL, draining},
      {kIdle | NODE_STATE_DRAIN | NODE_STATE_COMPLETING, draining},
      {kIdle | NODE_STATE_DRAIN, drained},
      {kIdle | NODE_STATE_DRAIN | NODE_STATE_INVALID_REG, drained},
      {kIdle | NODE_STATE_RES | NODE_STATE_MAINT, maintenance},
      {kBusy | NODE_STATE_RES | NODE_STATE_MAINT, maintenance},
      {kDown | NODE_STATE_REBOOT_ISSUED | NODE_STATE_NO_RESPOND, rebooting},
      {kIdle | NODE_STATE_POWERING_DOWN, rebooting},
      {kDown | NODE_STATE_DRAIN, down},
      {kIdle | NODE_STATE_FAIL, down},
      {kBusy | NODE_STATE_NO_RESPOND, down},
      {NODE_STATE_UNKNOWN, down},
      {NODE_STATE_FUTURE | NODE_STATE_DYNAMIC_FUTURE, future},
  };
  for (const auto& [state, wanted] : cases)
    EXPECT_EQ(class_of_node(static_cast<uint32_t>(state)), wanted) << std::hex << state;
}

/// Slurm's own word for a state is the reference.
void expect_agreement_with_slurm(uint32_t state) {
  const NodeRecord node{.kind = class_of_node(state)};
  const std::string word = lowercase(slurm_node_state_string(state));
  for (const char* out : {"down", "drain", "fail", "maint", "inval", "future", "reboot^"})
    EXPECT_FALSE(word.starts_with(out) && node.is_in_service()) << word;
  const std::map<std::string, NodeClass> plain{
      {"idle", idle},        {"idle~", idle},          {"planned", idle},
      {"mixed", allocated},  {"allocated", allocated}, {"reserved", reserved},
      {"blocked", reserved}, {"draining", draining},   {"drained", drained},
      {"down", down},        {"down*", down}};
  // Slurm's word hides some flags behind others.
  const bool has_hidden_flag =
      (state & NODE_STATE_BASE) == NODE_STATE_UNKNOWN ||
      (state & NODE_STATE_BASE) == NODE_STATE_ERROR ||
      (state & NODE_STATE_BASE) == NODE_STATE_FUTURE ||
      (word.starts_with("drain") && (state & NODE_STATE_BASE) == NODE_STATE_DOWN) ||
      (word == "drained" && (state & NODE_STATE_FAIL) != 0) ||
      (word == "idle~" && node.kind == reserved);
  if (plain.contains(word) && !has_hidden_flag) {
    EXPECT_EQ(node.kind, plain.at(word)) << word << ' ' << std::hex << state;
  }
}

TEST(NodeClass, AgreesWithSlurmForEveryStateWithAnyThreeFlags) {
  std::vector<uint32_t> flags{0};
  for (uint32_t bit = 4; bit < 32; ++bit) flags.push_back(1U << bit);
  for (uint32_t base = 0; base < NODE_STATE_END; ++base) {
    for (size_t one = 0; one < flags.size(); ++one) {
      for (size_t two = one; two < flags.size(); ++two) {
        for (size_t three = two; three < flags.size() && !HasFailure(); ++three)
          expect_agreement_with_slurm(base | flags[one] | flags[two] | flags[three]);
      }
    }
  }
}

}  // namespace
}  // namespace steward::slurm
