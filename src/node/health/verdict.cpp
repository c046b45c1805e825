#include "node/health/verdict.h"

#include "node/health/drain_limit.h"
#include "node/health/event_spool.h"
#include "node/health/node_state.h"
#include "node/health/trial.h"

namespace steward::health {
namespace {

using Lines = LineHistory::Lines;

/// Beyond this, lines that are no longer in the file are forgotten.
constexpr size_t kMaxRemembered = 20'000;

bool is_invalid(const Finding& finding) { return finding.result.status == Status::invalid; }
bool is_valid_check(const Finding& finding) { return finding.line > 0 && !is_invalid(finding); }
bool is_on_trial(const Finding& finding) { return finding.is_on_trial; }
bool needs_attention(const Finding& finding) { return is_invalid(finding) || is_on_trial(finding); }

class Executor {
 public:
  Executor(Outcome& outcome, const Run& run) : outcome_(outcome), run_(run) {}

  Strings execute() {
    const UnixTime checked = unix_time();
    const Finding* cause = report().cause_to_drain();
    if (cause != nullptr && cause->is_on_trial) {
      try_on_trial(*cause);
    } else if (cause != nullptr) {
      notes_.push_back(drain_and_count(
          run_, {cause->result.fault.value_or(FaultClass::person), cause->summary()},
          outcome_.owns_empty_reason));
    }
    if (!run_.is_gate && is_healthy()) resume_if_certain();
    publish_notice();
    remember(checked);
    std::erase(notes_, "");
    return std::move(notes_);
  }

 private:
  const Report& report() const { return outcome_.report; }
  const LineHistory& history() const { return outcome_.history; }

  Lines lines_that(bool (*holds)(const Finding&)) const {
    Lines lines;
    for (const Finding& finding : report().findings) {
      if (holds(finding)) lines.insert(finding.fingerprint);
    }
    return lines;
  }

  NodeNotice notice() const {
    const auto& findings = report().findings;
    const auto first = std::ranges::find_if(findings, needs_attention);
    if (first == findings.end()) return {};
    return {.invalid_lines = static_cast<uint64_t>(std::ranges::count_if(findings, is_invalid)),
            .trial_lines = static_cast<uint64_t>(std::ranges::count_if(findings, is_on_trial)),
            .first_problem = first->line == 0
                                 ? first->result.message
                                 : fmt::format("{}:{}: {}", name_in(run_.settings.file),
                                               first->line, first->summary())};
  }

  void try_on_trial(const Finding& cause) {
    try {
      const TrialFailure failure{CheckReason{.cause = cause.summary()}.text(), cause.target,
                                 notice(), outcome_.owns_empty_reason};
      if (const auto message = drain_within_limit(run_.node, run_.settings.trial_limit, failure)) {
        notes_.push_back(*message);
        return;
      }
    } catch (const Error& error) {
      notes_.push_back(query_failure_text(run_.node, error));
      outcome_.may_resume = false;
      only_warn("the other nodes could not be counted");
      return;
    }
    over_limit_ = lines_that(is_on_trial);
    only_warn("health.trial_limit allows no more drains for such lines");
  }

  void only_warn(std::string_view why) {
    for (Finding& finding : outcome_.report.findings) {
      if (!finding.is_on_trial || finding.result.status != Status::failed) continue;
      finding.result.status = Status::warning;
      notes_.push_back(fmt::format(
          "{}:{} fails, and may be a mistake: it is new or changed, and has never passed on {}. "
          "The node is not drained for it, because {}",
          run_.settings.file, finding.line, run_.node, why));
    }
  }

  /// An invalid line affects only itself.
  bool is_healthy() const {
    const auto is_unhealthy = [](const Finding& finding) {
      return finding.result.status == Status::failed || finding.result.status == Status::unknown;
    };
    return !run_.is_booting && std::ranges::none_of(report().findings, is_unhealthy);
  }

  void resume_if_certain() {
    // A file without a valid check says nothing about the node, but it ends the trial of a line
    // that was removed.
    const bool is_checked = std::ranges::any_of(report().findings, is_valid_check);
    if (!outcome_.may_resume || (!is_checked && history().failed.empty())) return;
    const bool failed_line_is_now_invalid =
        !std::ranges::includes(outcome_.lines, history().failed) &&
        !std::ranges::includes(history().invalid_then, lines_that(is_invalid));
    is_recovered_ = is_checked && !failed_line_is_now_invalid;
    notes_.push_back(mark_or_explain(run_.node, [&](const NodeRecord& node) -> Marking {
      if (!is_checked && node.reason.find(kOnTrial) == std::string::npos) return {};
      if (!node.is_out()) NodeState::forget_old_prolog_error(node.name);
      Marking marking = marking_for_health(node, outcome_.owns_empty_reason);
      if (marking.action == Marking::Action::leave) return marking;
      if (failed_line_is_now_invalid)
        return {.text = "the line that failed was edited, and the file has a new invalid line"};
      if (NodeState::last_drain(run_.node) != outcome_.last_drain)
        return {.text = "another run has found a failure since this one began"};
      return marking;
    }));
  }

  /// A healthy node with a valid file sends no RPC. The gate does not run every line, so it only
  /// adds new problems to the notice.
  void publish_notice() {
    const Lines lines = lines_that(needs_attention);
    // A node with no disk forgets what it wrote before a reboot.
    const bool may_be_stale = history().is_blank && outcome_.may_resume;
    const bool is_current = run_.is_gate
                                ? std::ranges::includes(history().reported, lines)
                                : lines.empty() && history().reported.empty() && !may_be_stale;
    if (is_current) return;
    try {
      with_controller(run_.node, [&] {
        write_notice(run_.node, notice());
        return std::string();
      });
      reported_ = lines;
    } catch (const Error& error) {
      if (!lines.empty())
        notes_.push_back(
            fmt::format("the Comment of {} is not updated: {}", run_.node, error.what()));
    }
  }

  /// A line that keeps failing is one event.
  void spool_new_failures(Lines& in_spool, UnixTime checked) const {
    std::erase_if(in_spool, [&](uint64_t line) {
      return outcome_.passed.contains(line) || !outcome_.lines.contains(line);
    });
    for (const Finding& finding : report().findings) {
      if (finding.result.fault && in_spool.insert(finding.fingerprint).second)
        EventSpool(run_.node).add(
            {run_.node, checked, NodeEvent::Kind::check, finding.summary(), *finding.result.fault});
    }
  }

  void remember(UnixTime checked) const {
    LineHistory::change(run_.node, [&](LineHistory& stored) {
      spool_new_failures(stored.in_spool, checked);
      if (stored.is_blank && outcome_.has_file) {
        stored.first_seen = outcome_.lines;
        stored.is_blank = false;
      }
      stored.see_settings(run_.settings_fingerprints);
      stored.failing.insert(outcome_.failing.begin(), outcome_.failing.end());
      std::erase_if(stored.failing, [&](uint64_t line) {
        return outcome_.passed.contains(line) && !outcome_.failing.contains(line);
      });
      if (stored.passed.size() > kMaxRemembered + 2 * outcome_.lines.size())
        std::erase_if(stored.passed, [&](uint64_t line) { return !outcome_.lines.contains(line); });
      stored.passed.insert(outcome_.passed.begin(), outcome_.passed.end());
      if (report().cause_to_drain() != nullptr) {
        stored.failed =
            lines_that([](const Finding& each) { return each.result.status == Status::failed; });
        stored.invalid_then = lines_that(is_invalid);
      } else if (is_recovered_) {
        stored.failed = stored.failing = stored.invalid_then = {};
        std::erase_if(stored.first_seen,
                      [&](uint64_t line) { return !outcome_.lines.contains(line); });
      }
      if (reported_) stored.reported = *reported_;
      if (!run_.is_gate) stored.over_limit.clear();
      stored.over_limit.insert(over_limit_.begin(), over_limit_.end());
    });
  }

  Outcome& outcome_;
  const Run& run_;
  Strings notes_;
  std::optional<Lines> reported_;
  Lines over_limit_;
  bool is_recovered_ = false;
};

}  // namespace

Strings act_on(Outcome& outcome, const Run& run) { return Executor(outcome, run).execute(); }

}  // namespace steward::health
