// Usage: simulated_agents NODES JOBS FIRST_SECOND MINUTES
// Reports once a minute for each of the nodes c0, c1 and so on, as their agents would. A node has
// JOBS jobs, and ends one in every third minute; ended_runs.sql has Slurm's records of those. A
// report is repeated until stewardd takes it. Prints the most seconds that a report was late.
#include <random>
#include <thread>

#include "core/model/measurement_format.h"
#include "core/model/node_event_columns.h"
#include "server/client/locate.h"
#include "slurm/api/installation.h"

namespace steward {
namespace {

constexpr int64_t kSecondsOfAJob = 3600;
constexpr int64_t kFirstEndedJob = 10'000'000;

/// Noise is the worst case for the size of a series.
NodeReport typical_report() {
  std::minstd_rand random;  // NOLINT(cert-msc*): the same noise in each run
  Series series(10);
  for (int second = 0; second < kSecondsOfAJob; second += 10) {
    const Span time = Span{0, 10}.shifted(second);
    const auto share = [&] { return static_cast<double>(random() % 1000) / 1000; };
    for (const Metric metric : {Metric::cpu, Metric::cpu_peak})
      series.add({metric}, time, 4 * share());
    for (const Metric metric : {Metric::memory, Metric::cache})
      series.add({metric}, time, 0x1p32 * share());
    for (const Metric metric : {Metric::read, Metric::write})
      series.add({metric}, time, 1e8 * share());
  }
  return {.uid = 0,
          .seconds = kSecondsOfAJob,
          .cpus = 4,
          .memory_limit = uint64_t{8} << 30,
          .use = {7200.123, 100.123, uint64_t{4} << 30, uint64_t{4} << 30, 0, 1'000'000'000,
                  1'000'000'000, 1.5, 1.5, 1.5},
          .idle_cpus = {{0, 20}},
          .series = series.packed(NodeReport::kLargestSeries)};
}

void deliver(const http::Client& stewardd, const char* path, const std::string& request) {
  const Clock::time_point deadline = Clock::now() + std::chrono::minutes(10);
  while (true) {
    try {
      stewardd.ask(path, request, std::chrono::seconds(60));
      return;
    } catch (const Error&) {
      if (Clock::now() > deadline) throw;
      std::this_thread::sleep_for(std::chrono::seconds(3));
    }
  }
}

struct Simulation {
  int64_t nodes;
  int64_t jobs;
  UnixTime first_second;
  bool reports_to_fleet;
  NodeReport typical = typical_report();

  /// Returns how late it was. Turn `nodes` is that of the first node in the second minute.
  int64_t take_turn(const http::Client& stewardd, int64_t turn) const {
    const int64_t due = first_second * 1000 + turn * 60'000 / nodes;
    std::this_thread::sleep_for(Milliseconds(due - unix_milliseconds()));
    NodeReport report = typical;
    report.node = fmt::format("c{}", turn % nodes);
    report.began = first_second * 1000;
    Strings running;
    for (int64_t job = 1; job <= jobs; ++job) {
      report.job_id = static_cast<uint32_t>(turn % nodes * jobs + job);
      running.push_back(serialized(report));
    }
    const auto send = [&](const Strings& reports) {
      deliver(stewardd, AgentBatch::kPath, serialized_batch(report.node, reports));
    };
    send(running);
    if (reports_to_fleet) deliver(stewardd, FleetReport::kPath, row_of(FleetReport{report.node}));
    if (turn % 3 == 0) {
      report.job_id = static_cast<uint32_t>(kFirstEndedJob + turn);
      report.began = due - kSecondsOfAJob * 1000;
      report.is_final = true;
      send({serialized(report)});
    }
    return unix_milliseconds() - due;
  }
};

}  // namespace
}  // namespace steward

int main(int /*argc*/, char** argv) try {
  using namespace steward;
  constexpr int kThreads = 64;
  std::optional<ConfigFiles> files = server::client_config(find_config(slurm::slurm_conf_path()));
  const Simulation simulation{std::stoll(argv[1]), std::stoll(argv[2]), std::stoll(argv[3]),
                              files && files->main().has("fleet")};
  const int64_t turns = simulation.nodes * std::stoll(argv[4]);
  const http::Client stewardd = server::client_for(files);
  std::vector<int64_t> latest(kThreads);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int first = 0; first < kThreads; ++first)
      threads.emplace_back([&, first] {
        for (int64_t turn = first; turn < turns; turn += kThreads)
          latest[first] = std::max(latest[first], simulation.take_turn(stewardd, turn));
      });
  }
  fmt::print("{}\n", static_cast<double>(std::ranges::max(latest)) / 1000);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
