#include "server/fleet/boot_time.h"
#include "server/fleet/plan/round.h"
#include "server/fleet/reasons.h"

namespace steward::fleet {
namespace {

using namespace std::chrono_literals;
using Step = Repair::Step;
using Kind = Command::Kind;

constexpr Milliseconds kLongestCommand = 2h;
constexpr Milliseconds kLongestReset = 10min;
constexpr Milliseconds kLongestEpilog = 1min;
constexpr std::string_view kDrainedBySlurm = "Slurm has drained it, and slurmctld's log says why";

class Steps {
 public:
  Steps(const Round& round, const NodeRecord& node, Repair& repair)
      : round_(round), node_(node), repair_(repair) {}

  /// Returns false when the repair is over.
  bool advance() {
    repair_.has_agent = repair_.has_agent || round_.seen.agents.contains(node_.name);
    if (repair_.step != Step::ending && has_node()) work();
    return repair_.step != Step::ending || finish();
  }

 private:
  std::string reason(std::string_view doing = "") const {
    return fmt::format("{}{}{}", kRepairPrefix, doing, truncate(repair_.cause, 180));
  }
  void command(Kind kind, std::string text = "") const {
    round_.add(kind, node_.name, std::move(text));
  }
  void record(std::string text) const {
    round_.record(node_.name, NodeEvent::Kind::repair, std::move(text));
  }
  bool is_late(Milliseconds limit) const { return repair_.waited > limit.count(); }

  bool has_booted() const {
    return node_.boot_time > repair_.boot_time + kBootTimeJitter &&
           node_.boot_time >= repair_.step_began - kBootTimeJitter;
  }

  /// Whether the node may not be disturbed any more than it has been.
  bool is_held() const {
    const std::optional<Rollout>& rollout = round_.state.rollout;
    return repair_.is_rolling() ? !rollout || rollout->phase != Rollout::Phase::running
                                : !round_.may_repair();
  }

  void claim() const {
    repair_.is_rolling() ? command(Kind::set_failing, std::string(kWaitingPrefix) + repair_.cause)
                         : command(Kind::drain, reason());
  }

  /// Slurm keeps our reason when it drains the node, so only the flag shows it.
  bool is_drained_by_slurm() const {
    return node_.reason.starts_with(kWaitingPrefix) && node_.is_drained && !node_.is_only_failing;
  }

  const UsersReservation* users_reservation() const {
    const auto found = round_.seen.users_reservations.find(node_.name);
    const bool applies =
        found != round_.seen.users_reservations.end() && !round_.seen.reserved.contains(node_.name);
    return applies ? &found->second : nullptr;
  }

  /// Whether the node is ours, so that the step can go on.
  bool has_node() {
    if (is_in_repair(node_)) {
      repair_.is_claimed = true;
      // When a reboot takes longer than ResumeTimeout, Slurm leaves the node down and not drained.
      if (node_.is_drained || node_.is_absent) return true;
      command(Kind::drain, node_.reason);
    } else if (!repair_.is_claimed) {
      const bool is_unchanged = repair_.is_rolling()
                                    ? !node_.is_out()
                                    : node_.is_out() && node_.reason == repair_.first_reason;
      is_unchanged && !is_held() ? claim() : end(Outcome::given_back);
    } else if (repair_.step == Step::validating && !node_.is_out()) {
      return true;
    } else if (has_failure_reason(node_) && repair_.is_rolling() &&
               repair_.step == Step::draining) {
      end(Outcome::given_back);
    } else if (has_failure_reason(node_)) {
      // From 23.11, Slurm replaces any reason when a node comes back with too little memory or
      // GRES.
      const std::optional<CheckReason> check = CheckReason::read(node_.reason);
      give_up(fmt::format("it failed while {}: {}", repair_.step_name(),
                          check ? check->cause : node_.reason));
    } else if (repair_.step == Step::rebooting && has_booted() && !node_.is_out() &&
               !node_.is_busy) {
      command(Kind::drain, reason());  // ReturnToService=2 has resumed it.
    } else {
      record(std::string(kRepairTakenOver));
      end(Outcome::taken_over);
    }
    return false;
  }

  void work() {
    switch (repair_.step) {
      case Step::draining: drain(); return;
      case Step::running: run_command(); return;
      case Step::resetting: reset(); return;
      case Step::rebooting: reboot(); return;
      case Step::checking: check(); return;
      case Step::validating: validate(); return;
      case Step::ending: return;
    }
  }

  void begin(Step step) {
    repair_.step = step;
    repair_.step_id = round_.new_id();
    repair_.waited = 0;
    repair_.step_began = round_.seen.now;
    if (node_.boot_time != 0) repair_.boot_time = node_.boot_time;
  }

  /// The reservation keeps users' jobs away whenever the node is not drained.
  void drain() {
    if (repair_.is_rolling() && node_.is_down) {
      give_up("the node went down before its reboot began");
      return;
    }
    if (is_drained_by_slurm()) {
      give_up(std::string(kDrainedBySlurm));
      return;
    }
    if (is_held()) {
      end(Outcome::given_back);
      return;
    }
    const bool is_reserved =
        users_reservation() != nullptr || round_.seen.reserved.contains(node_.name);
    const bool lacks_agent = !repair_.command.empty() && !round_.seen.agents.contains(node_.name);
    if (node_.is_busy) {
      repair_.waited = 0;
    } else if (is_reserved && is_reachable(node_) && !lacks_agent) {
      // A check may fail in the middle of an update.
      if (node_.reason.starts_with(kWaitingPrefix)) {
        command(Kind::drain, reason());
        return;
      }
      if (!repair_.is_rolling()) round_.state.past_repairs[node_.name].push_back(round_.seen.now);
      const Step first = repair_.tries_reset ? Step::resetting : Step::rebooting;
      begin(repair_.command.empty() ? first : Step::running);
      record(fmt::format("{}: {}", repair_.step_name(), repair_.cause));
      work();
    } else if (!is_late(round_.settings.reboot_timeout)) {
      if (!is_reserved) command(Kind::reserve);
    } else if (!is_reachable(node_)) {
      give_up("it does not respond");
    } else {
      cannot_begin(is_reserved ? "its steward-agent does not report" : "it could not be reserved");
    }
  }

  /// For a cause that is not in the node. A healthy node that is untouched returns to service.
  void cannot_begin(const std::string& why) {
    if (!repair_.is_rolling()) {
      give_up(why);
      return;
    }
    end(Outcome::given_back);
    stop_rollout(round_, fmt::format("{}: {}", node_.name, with_error(why)));
  }

  /// Nullopt while the order is under way. Otherwise what went wrong, or nothing.
  std::optional<std::string> order_error(Milliseconds limit) const {
    const auto agent = round_.seen.agents.find(node_.name);
    const auto result = agent == round_.seen.agents.end() ? std::nullopt : agent->second;
    if (result && result->order == repair_.step_id) {
      if (result->exit_code == 0) return "";
      return result->last_line.empty() ? fmt::format("exit status {}", result->exit_code)
                                       : result->last_line;
    }
    if (has_booted()) return "the node has rebooted";
    return is_late(limit) ? std::optional<std::string>("no answer from steward-agent")
                          : std::nullopt;
  }

  void run_command() {
    const auto error = order_error(kLongestCommand);
    if (!error) return;
    if (!error->empty()) {
      give_up("the command failed: " + *error);
      return;
    }
    begin(Step::rebooting);
    record("rebooting after the command");
    reboot();
  }

  void reset() {
    if (const auto error = order_error(kLongestReset))
      error->empty() ? begin(Step::checking) : fail("the reset failed: " + *error);
  }

  void reboot() {
    constexpr std::string_view kRebooting = "rebooting; ";
    if (has_booted() && node_.is_misconfigured) {
      give_up("it came back with fewer resources than slurm.conf says");
      return;
    }
    if (has_booted() && is_reachable(node_)) {
      repair_.has_agent ? begin(Step::checking) : begin_tests();
      return;
    }
    const bool is_issued = node_.reason.substr(kRepairPrefix.size()).starts_with(kRebooting);
    if (is_late(round_.settings.reboot_timeout)) {
      if (is_issued) {
        give_up("it did not come back from its reboot");
        return;
      }
      repair_.command.empty() && is_reachable(node_) ? cannot_begin("it could not be rebooted")
                                                     : give_up("it could not be rebooted");
      return;
    }
    if (is_issued || has_booted() || node_.is_busy || !is_reachable(node_)) return;
    if (is_held() && !repair_.is_rolling()) {
      end(Outcome::given_back);
      return;
    }
    command(Kind::reboot, reason(kRebooting));
  }

  /// After a boot, mounts and services may need some minutes, so the checks are repeated.
  void check() {
    const auto error =
        order_error(repair_.tries_reset ? kLongestReset : round_.settings.reboot_timeout);
    if (!error) return;
    if (error->empty()) {
      begin_tests();
      return;
    }
    if (repair_.tries_reset || has_booted() || is_late(round_.settings.reboot_timeout / 3)) {
      fail("its checks did not pass: " + *error);
      return;
    }
    repair_.step_id = round_.new_id();
  }

  void begin_tests() {
    repair_.tests_left.clear();
    for (const ValidationTest& test : round_.settings.tests) {
      if (test.is_for(node_.name)) repair_.tests_left.push_back(test.name);
    }
    begin(Step::validating);
    validate();
  }

  void validate() {
    std::erase_if(repair_.tests_left,
                  [&](const auto& name) { return round_.settings.test_named(name) == nullptr; });
    if (repair_.tests_left.empty()) {
      record(std::string(kRepairDone));
      end(Outcome::repaired);
      return;
    }
    const ValidationTest& test = *round_.settings.test_named(repair_.tests_left.front());
    const std::string name = TestJob::name_for(test.name, repair_.step_id);
    const auto job = round_.seen.jobs_by_name.find(name);
    const bool is_submitted = job != round_.seen.jobs_by_name.end();
    if (is_submitted && job->second.is_over) {
      take(judge(round_, node_, test, job->second));
      return;
    }
    const bool has_started = is_submitted && job->second.has_started;
    const bool is_taken = !has_started && node_.is_busy && users_reservation() != nullptr;
    if (!is_taken && is_late(round_.settings.reboot_timeout + (has_started ? test.time : 0ms))) {
      give_up(fmt::format("the test {} did not {}", test.name, has_started ? "end" : "start"));
      return;
    }
    const UsersReservation* shared = users_reservation();
    const std::string reservation = shared == nullptr ? "" : shared->name;
    if (!is_submitted) repair_.users_reservation = reservation;
    if (has_started) {
      if (!repair_.users_reservation.empty() && !node_.is_out()) command(Kind::drain, reason());
    } else if (repair_.users_reservation != reservation) {
      begin(Step::validating);  // The job cannot start now, so a new one replaces it.
    } else if (shared != nullptr) {
      start_among_users(test, *shared, is_submitted);
    } else if (!round_.seen.reserved.contains(node_.name)) {
      command(Kind::reserve);
    } else if (node_.is_out()) {
      command(Kind::resume);
    } else if (!is_submitted) {
      submit(test);
    }
  }

  void submit(const ValidationTest& test) const {
    round_.plan.commands.push_back(
        {Kind::submit, node_.name, TestJob::name_for(test.name, repair_.step_id), test.name});
  }

  /// The node is in service only from the moment when the test is first in the queue, until the
  /// test has started.
  void start_among_users(const ValidationTest& test, const UsersReservation& reservation,
                         bool is_submitted) {
    if (!reservation.admits_tests || (node_.is_busy && is_late(kLongestEpilog))) {
      record(reservation.admits_tests
                 ? "not tested, because a job of its reservation has started first"
                 : "not tested, because Slurm does not allow the test in the users' reservation");
      repair_.tests_left.clear();
    } else if (is_submitted) {
      if (node_.is_out()) command(Kind::resume);
    } else if (std::chrono::seconds(reservation.end - round_.seen.now) < test.time + 1min) {
      // The end of the reservation would kill the test.
      repair_.waited = 0;
      if (!node_.is_out()) command(Kind::drain, reason());
    } else {
      submit(test);
    }
  }

  void take(const Judgement& judgement) {
    if (judgement.verdict != Verdict::passed) {
      give_up(judgement.text);
      return;
    }
    repair_.tests_left.erase(repair_.tests_left.begin());
    begin(Step::validating);
    validate();
  }

  std::string with_error(const std::string& why) const {
    const auto error = round_.seen.errors.find(node_.name);
    return error == round_.seen.errors.end() ? why : fmt::format("{}: {}", why, error->second);
  }

  /// If a reset has failed, or the checks fail after it, a reboot comes next.
  void fail(const std::string& why) {
    if (!std::exchange(repair_.tries_reset, false)) {
      give_up(why);
      return;
    }
    record(why);
    record("rebooting after the reset");
    begin(Step::rebooting);
  }

  void give_up(const std::string& why) {
    constexpr size_t kLongest = 140;
    std::string text = with_error(why);
    record(std::string(kRepairFailed) + text);
    if (text.size() > kLongest) text = std::string(truncate(text, kLongest)) + "...";
    repair_.last_reason = quarantine_reason(fmt::format("{} (after: {})", text, repair_.cause));
    end(Outcome::failed);
  }

  void end(Outcome outcome) {
    repair_.is_rolling() ? count_in_rollout(round_, node_.name, outcome)
                         : round_.count_repair(outcome);
    // During validation, and after a failure that Slurm has found, the node lacks our reason.
    if (outcome == Outcome::failed && !is_in_repair(node_))
      round_.state.to_quarantine[node_.name] = repair_.last_reason;
    if (outcome == Outcome::given_back) {
      repair_.last_reason = repair_.first_reason;
      if (repair_.is_claimed) record(std::string(kRepairGivenBack));
    }
    begin(Step::ending);
  }

  /// Returns false once the node has its last state, and no reservation.
  bool finish() {
    if (!is_in_repair(node_)) {
      const bool is_reserved = round_.seen.reserved.contains(node_.name);
      if (is_reserved && !round_.state.to_quarantine.contains(node_.name)) command(Kind::unreserve);
      return is_reserved;
    }
    if (repair_.last_reason.empty() && is_drained_by_slurm())
      repair_.last_reason = quarantine_reason(kDrainedBySlurm);
    if (repair_.last_reason.empty() && is_late(round_.settings.reboot_timeout))
      repair_.last_reason = quarantine_reason(with_error("it could not be resumed"));
    command(repair_.last_reason.empty() ? Kind::resume : Kind::drain, repair_.last_reason);
    return true;
  }

  const Round& round_;
  const NodeRecord& node_;
  Repair& repair_;
};

}  // namespace

bool advance(const Round& round, const NodeRecord& node, Repair& repair) {
  return Steps(round, node, repair).advance();
}

}  // namespace steward::fleet
