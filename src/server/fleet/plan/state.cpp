#include "server/fleet/plan/state.h"

#include "server/client/fleet_columns.h"

// These rows are stored. Add a column only at the end of its row.
namespace steward {

template <>
inline constexpr auto kColumns<fleet::Repair> = [] {
  using Row = fleet::Repair;
  return std::tuple(&Row::began, &Row::cause, &Row::first_reason, &Row::command, &Row::has_agent,
                    &Row::tries_reset, &Row::users_reservation, &Row::step, &Row::step_id,
                    &Row::waited, &Row::is_claimed, &Row::step_began, &Row::boot_time,
                    &Row::tests_left, &Row::last_reason);
}();
template <>
inline constexpr auto kColumns<fleet::ScheduledTest> = [] {
  using Row = fleet::ScheduledTest;
  return std::tuple(&Row::test, &Row::id, &Row::waited);
}();
template <>
inline constexpr auto kColumns<fleet::TestResult> = [] {
  using Row = fleet::TestResult;
  return std::tuple(&Row::time, &Row::has_started, &Row::score, &Row::is_flagged);
}();
template <>
inline constexpr auto kColumns<fleet::State> = [] {
  using Row = fleet::State;
  return std::tuple(&Row::last_id, &Row::repairs, &Row::past_repairs, &Row::recent_starts,
                    &Row::failures_in_a_row, &Row::breaker_tripped, &Row::to_quarantine,
                    &Row::rollout, &Row::scheduled, &Row::results_by_test, &Row::working_tests,
                    &Row::needing_repair, &Row::quarantined);
}();

}  // namespace steward

namespace steward::fleet {

std::optional<NodeOrder> Repair::order() const {
  if (step == Step::running) return NodeOrder{step_id, NodeOrder::Kind::run, command};
  if (step == Step::resetting) return NodeOrder{step_id, NodeOrder::Kind::reset_gpus};
  if (step == Step::checking) return NodeOrder{step_id, NodeOrder::Kind::check};
  return std::nullopt;
}

std::string State::serialized() const { return row_of(*this); }
State State::deserialize(std::string_view text) { return from_row<State>(text); }

}  // namespace steward::fleet
