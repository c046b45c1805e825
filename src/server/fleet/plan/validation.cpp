#include <charconv>
#include <cmath>

#include "server/fleet/plan/round.h"

namespace steward::fleet {
namespace {

std::optional<double> score_of(const TestJob& job) {
  constexpr int64_t kShortestTimed = 30;
  double score = 0;
  const auto [end, error] =
      std::from_chars(job.comment.data(), job.comment.data() + job.comment.size(), score);
  if (error == std::errc() && (*end == 0 || *end == ' ') && std::isfinite(score) && score >= 0)
    return score;
  if (job.seconds < kShortestTimed) return std::nullopt;
  // Runs in an hour.
  return 3600.0 / static_cast<double>(job.seconds);
}

auto kind_of(const NodeRecord& node) {
  // The sockets of each GRES follow in parentheses, and may differ.
  return std::tuple(node.cpus, node.memory, node.features,
                    node.gres.substr(0, node.gres.find('(')));
}

/// This also looks at the earlier results, for which there may have been too few to compare with.
void flag_slow_nodes(const Round& round, const NodeRecord& tested, const ValidationTest& test) {
  constexpr size_t kFewestNodes = 4;
  std::vector<std::pair<double, std::string>> scores;
  auto& results = round.state.results_by_test[test.name];
  for (const auto& [name, result] : results) {
    const auto node = round.seen.nodes.find(name);
    if (result.score && node != round.seen.nodes.end() && kind_of(node->second) == kind_of(tested))
      scores.emplace_back(*result.score, name);
  }
  if (scores.size() < kFewestNodes) return;
  std::ranges::sort(scores);
  const double median = scores[scores.size() / 2].first;
  for (const auto& [score, name] : scores) {
    if (score >= median * (1 - static_cast<double>(test.tolerance) / 100)) break;
    if (std::exchange(results[name].is_flagged, true)) continue;
    const std::string text =
        fmt::format("{} is slow: it reaches {:.0f}% of the median of {} similar nodes", test.name,
                    100 * score / median, scores.size());
    round.record(name, NodeEvent::Kind::validation, text);
    round.plan.alerts.push_back({fmt::format("slow {} {} {}", name, test.name, results[name].time),
                                 fmt::format("Node {} is slower than others of its kind", name),
                                 text});
  }
}

Verdict verdict_of(const TestJob& job) {
  if (job.state == "COMPLETED") return Verdict::passed;
  const bool has_failed = job.state == "TIMEOUT" || job.state == "NODE_FAIL" ||
                          (job.state == "FAILED" && job.exit_status == 1);
  return has_failed ? Verdict::failed : Verdict::error;
}

/// Returns false when the job is over, or has been given up.
bool follow(const Round& round, const NodeRecord& node, const ValidationTest& test,
            ScheduledTest& run) {
  // A user's job may have got the node first.
  constexpr Milliseconds kLongestWait = std::chrono::minutes(5);
  run.waited += round.seen.elapsed.count();
  const std::string name = TestJob::name_for(test.name, run.id);
  const auto job = round.seen.jobs_by_name.find(name);
  const bool is_submitted = job != round.seen.jobs_by_name.end();
  if (is_submitted && job->second.is_over) {
    // A test that has just failed elsewhere too may be wrong itself.
    const bool is_trusted = contains(round.state.working_tests, test.name);
    const auto [verdict, text] = judge(round, node, test, job->second);
    if (verdict == Verdict::failed && is_trusted) {
      round.quarantine_or_alert(node, text);
    } else if (verdict != Verdict::passed && job->second.state != "CANCELLED") {
      round.plan.alerts.push_back(
          {fmt::format("test {} {}", test.name, round.seen.now / 86400),
           fmt::format("The test {} may be broken", test.name),
           fmt::format("On node {}, {}. The node stays in service.", node.name, text)});
    }
    return false;
  }
  if (is_submitted && job->second.has_started) return true;
  if (run.waited > kLongestWait.count() || node.is_out() ||
      round.state.repairs.contains(node.name)) {
    TestResult& result = round.state.results_by_test[test.name][node.name];
    result.time = round.seen.now;
    result.has_started = false;
    return false;
  }
  if (!is_submitted)
    round.plan.commands.push_back({Command::Kind::submit, node.name, name, test.name});
  return true;
}

void schedule(const Round& round, const ValidationTest& test, Milliseconds every) {
  const auto& results = round.state.results_by_test[test.name];
  std::vector<std::pair<UnixTime, const NodeRecord*>> due;
  for (const auto& [name, node] : round.seen.nodes) {
    if (node.kind != NodeClass::idle || node.is_busy || !is_reachable(node) || !test.is_for(name) ||
        round.state.scheduled.contains(name) || round.state.to_quarantine.contains(name) ||
        round.state.repairs.contains(name))
      continue;
    const TestResult last = results.contains(name) ? results.at(name) : TestResult();
    const Milliseconds pause =
        last.has_started ? every : std::min<Milliseconds>(every, std::chrono::hours(1));
    if (std::chrono::seconds(round.seen.now - last.time) >= pause)
      due.emplace_back(last.time, &node);
  }
  std::ranges::sort(due, {},
                    [](const auto& each) { return std::tie(each.first, each.second->name); });
  for (const auto& [time, node] : due) {
    if (round.state.scheduled.size() >= round.settings.at_most) break;
    const ScheduledTest& run = round.state.scheduled[node->name] = {test.name, round.new_id()};
    round.plan.commands.push_back(
        {Command::Kind::submit, node->name, TestJob::name_for(test.name, run.id), test.name});
  }
}

}  // namespace

std::string TestJob::name_for(const std::string& test, uint64_t id) {
  return fmt::format("{}{}-{}", kNamePrefix, test, id);
}

Judgement judge(const Round& round, const NodeRecord& node, const ValidationTest& test,
                const TestJob& job) {
  const Verdict verdict = verdict_of(job);
  const bool has_passed = verdict == Verdict::passed;
  constexpr std::array kWords{"passed", "failed", "could not run"};
  std::string text = fmt::format("the test {} {} in job {}", test.name,
                                 kWords.at(static_cast<size_t>(verdict)), job.id);
  if (!has_passed)
    text += job.state == "FAILED" ? fmt::format(" (exit status {})", job.exit_status)
                                  : fmt::format(" ({})", job.state);
  if (!job.comment.empty()) text += ": " + printable(truncate(job.comment, 200));
  round.record(node.name, NodeEvent::Kind::validation, text);
  round.state.results_by_test[test.name][node.name] = {round.seen.now, true,
                                                       has_passed ? score_of(job) : std::nullopt};
  if (verdict != Verdict::error) std::erase(round.state.working_tests, test.name);
  if (has_passed) {
    round.state.working_tests.push_back(test.name);
    flag_slow_nodes(round, node, test);
  }
  return {verdict, text};
}

void run_scheduled_tests(const Round& round) {
  State& state = round.state;
  for (auto run = state.scheduled.begin(); run != state.scheduled.end();) {
    const auto node = round.seen.nodes.find(run->first);
    const ValidationTest* test = round.settings.test_named(run->second.test);
    const bool goes_on = node != round.seen.nodes.end() && test != nullptr &&
                         follow(round, node->second, *test, run->second);
    run = goes_on ? std::next(run) : state.scheduled.erase(run);
  }
  std::erase_if(state.results_by_test, [&](const auto& entry) {
    return round.settings.test_named(entry.first) == nullptr;
  });
  for (const ValidationTest& test : round.settings.tests) {
    if (test.every && state.scheduled.size() < round.settings.at_most)
      schedule(round, test, *test.every);
  }
}

void cancel_unwanted_jobs(const Round& round) {
  std::set<std::string> wanted;
  for (const auto& [node, run] : round.state.scheduled)
    wanted.insert(TestJob::name_for(run.test, run.id));
  for (const auto& [node, repair] : round.state.repairs) {
    if (repair.step == Repair::Step::validating && !repair.tests_left.empty())
      wanted.insert(TestJob::name_for(repair.tests_left.front(), repair.step_id));
  }
  for (const auto& [name, job] : round.seen.jobs_by_name) {
    if (!job.is_over && !wanted.contains(name)) round.add(Command::Kind::cancel, "", name);
  }
}

}  // namespace steward::fleet
