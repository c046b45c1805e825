// Usage: made_up_history STATE_DIRECTORY NAME:UID:ACCOUNT...
// Makes up 45 days of the lab's four nodes. It writes what agents and polls would have brought into
// stewardd's directory, and prints the SQL that gives slurmdbd the jobs. scripts/demo-history uses
// it.
#include <cmath>
#include <random>

#include "server/fleet/history/schema.h"
#include "server/portal/overview/graphs.h"
#include "server/portal/overview/history_schema.h"
#include "server/usage/report_store.h"
#include "server/usage/schema.h"

namespace steward {
namespace {

constexpr int64_t kHour = 3600;
constexpr int64_t kDay = 24 * kHour;
constexpr uint32_t kFirstId = 100'000;
constexpr uint32_t kNoPart = 0xfffffffe;
/// Slurm's numbers.
enum State : uint8_t { completed = 3, cancelled = 4, failed = 5, timeout = 6, node_fail = 7 };

struct User {
  std::string name;
  uint32_t uid;
  std::string account;
};

/// A kind of job. The shares are of what it reserves.
struct Program {
  const char* name;
  uint64_t cpus;
  uint64_t gpus;
  double cpu_share;
  double memory_share;
  double gpu_share;
};
constexpr auto kPrograms = std::to_array<Program>({{"train-resnet", 8, 4, 0.7, 0.6, 0.9},
                                                   {"fold-proteins", 4, 2, 0.35, 0.5, 0.55},
                                                   {"notebook", 4, 1, 0.06, 0.1, 0},
                                                   {"lattice-qcd", 8, 0, 0.97, 0.75, 0},
                                                   {"molecular-dynamics", 6, 0, 0.9, 0.3, 0},
                                                   {"postprocess", 8, 0, 0.14, 0.08, 0}});

struct Run {
  uint32_t id;
  User user;
  Program program;
  std::string node;
  UnixTime submit;
  UnixTime start;
  UnixTime end;
  State state = completed;
  uint32_t array_id = 0;
  uint32_t task = kNoPart;

  uint64_t mebibytes() const { return program.cpus * 1000; }
};

class MadeUpHistory {
 public:
  // NOLINTNEXTLINE(cert-msc*): the same history in each run
  explicit MadeUpHistory(const std::vector<User>& users) {
    for (int node = 1; node <= 4; ++node) {
      for (UnixTime start = first_; start < now_ - kHour / 2;
           start = runs_.back().end + below(kHour)) {
        const size_t kind = node <= 2 ? below(3) : 3 + below(3);
        constexpr std::array kEnds{failed, cancelled, timeout};
        const size_t end = below(24);
        runs_.push_back({0, users[(kind + below(2)) % users.size()], kPrograms.at(kind),
                         fmt::format("n{}", node), start - below(2 * kHour), start,
                         std::min(start + kHour + below(7 * kHour), now_ - 120),
                         end < kEnds.size() ? kEnds.at(end) : completed});
      }
    }
    std::ranges::sort(runs_, {}, &Run::submit);
    for (uint32_t id = kFirstId; Run & run : runs_) run.id = id++;
    add_array(users[0]);
  }

  /// Three jobs on n2 end with a fault of its GPU.
  void write_faults(Store& store) {
    using enum NodeEvent::Kind;
    for (const int days : {19, 8, 2}) {
      Run& run = *std::ranges::find_if(runs_, [&](const Run& each) {
        return each.node == "n2" && each.start > now_ - days * kDay;
      });
      run.state = node_fail;
      const std::string cause = "check_gpu_xid: GPU 0000:3b:00 has fallen off the bus";
      const std::vector<NodeEvent> events{
          {"n2", run.end - 5, xid, "Xid 79: GPU has fallen off the bus", FaultClass::reboot},
          {"n2", run.end, lost_job, fmt::format("job {} ended with NODE_FAIL", run.id)},
          {"n2", run.end + 20, repair, "rebooting: " + cause},
          {"n2", run.end + 400, reboot},
          {"n2", run.end + 900, repair, "done"}};
      fleet::add_events(store, events);
      store.run(R"(INSERT INTO fleet_outages (cluster, node, began, ended, is_down, reason, uid)
                   VALUES ('lab', 'n2', ?, ?, 0, ?, 0))",
                {run.end - 4, run.end + 900, CheckReason{FaultClass::reboot, cause}.text()});
    }
  }

  void write_reports(StoreWriter& writer) {
    std::vector<NodeReport> reports;
    reports.reserve(runs_.size());
    for (const Run& run : runs_) reports.push_back(report_on(run));
    usage::ReportStore(writer, system_time()).add(std::move(reports));
    writer.write([&](Store& store) { usage::Coverage::begin(store, first_); });
  }

  void write_graphs(Store& store) const {
    std::map<int64_t, int64_t> lengths;
    for (const portal::Period& period : portal::periods()) lengths[period.step] = period.seconds;
    std::vector<Store::Values> rows;
    for (const auto& [step, length] : lengths) {
      for (UnixTime time = std::max(first_, now_ - length) / step * step; time + step < now_;
           time += step) {
        for (auto& [graph, sample] : samples_at(time)) {
          rows.push_back({"lab", graph, step, time, "", step, {}, {}, {}});
          for (const auto& [series, real] : sample) {
            const int64_t value = std::llround(real * 1e6);
            rows.push_back({"lab", graph, step, time, series, value * step, value, value, value});
          }
        }
      }
    }
    store.run_for_rows("INSERT INTO points VALUES {} ON CONFLICT DO NOTHING", {}, rows);
  }

  void print_sql() const {
    Strings rows;
    for (const Run& run : runs_) {
      const Program& program = run.program;
      const int64_t minutes = run.state == timeout ? (run.end - run.start) / 60 : 12 * 60;
      rows.push_back(fmt::format(
          "({}, {}, {}, {}, {}, {}, {}, {}, '{}', '{}', '{}', '{}', {}, {}, {}, {}, 1, 1, "
          "'1={cpus},2={memory},4=1,5={cpus},1001={gpus}', {memory})",
          run.id, run.submit, run.submit, run.start, run.end, int{run.state},
          run.state == failed ? 256 : 0, run.user.uid, run.user.account,
          program.gpus > 0 ? "gpu" : "normal", run.node, program.name, minutes, run.array_id,
          run.task, kNoPart, fmt::arg("cpus", program.cpus), fmt::arg("memory", run.mebibytes()),
          fmt::arg("gpus", program.gpus)));
    }
    fmt::print(R"(SET sql_mode = ''; INSERT INTO lab_job_table (id_job, time_submit, time_eligible,
        time_start, time_end, state, exit_code, id_user, account, `partition`, nodelist, job_name,
        timelimit, id_array_job, id_array_task, het_job_offset, id_qos, nodes_alloc, tres_alloc, mem_req)
        VALUES {};)",
               join(rows, ",\n"));
  }

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  double around(double value) { return value * (0.9 + static_cast<double>(below(200)) / 1000); }

  /// One task is slow, and one fails at once.
  void add_array(const User& user) {
    const uint32_t id = runs_.back().id + 1;
    for (uint32_t task = 0; task < 40; ++task) {
      const UnixTime start = now_ - 4 * kHour + task * 300;
      const int64_t seconds = task == 7 ? 5200 : 900 + below(300);
      runs_.push_back({id + task,
                       user,
                       {"align-reads", 2, 0, 0.85, task == 12 ? 0.9 : 0.2, 0},
                       fmt::format("n{}", 3 + task % 2),
                       now_ - 4 * kHour,
                       start,
                       start + (task == 23 ? 40 : seconds),
                       task == 23 ? failed : completed,
                       id,
                       task});
    }
  }

  NodeReport report_on(const Run& run) {
    constexpr int kPoints = 96;
    const Program& program = run.program;
    const auto seconds = static_cast<double>(run.end - run.start);
    const auto cpus = static_cast<double>(program.cpus);
    NodeReport report{.job_id = run.id,
                      .node = run.node,
                      .began = run.start * 1000,
                      .uid = run.user.uid,
                      .seconds = seconds,
                      .gpu_seconds = seconds,
                      .is_final = true,
                      .cpus = program.cpus,
                      .memory_limit = run.mebibytes() << 20,
                      .use = {.cpu_seconds = 0, .memory = 0}};
    for (uint64_t gpu = 0; gpu < program.gpus; ++gpu)
      report.gpus.push_back(
          {.id = std::to_string(gpu), .model = "A100 80GB", .memory_size = uint64_t{80} << 30});
    Series series(seconds / kPoints);
    for (int point = 0; point < kPoints; ++point) {
      const Span time = Span{0, series.step()}.shifted(point * series.step());
      // It loads its input first, and pauses for each checkpoint.
      const double pace = point < 4 || point % 24 >= 22 ? 0.2 : 1;
      const double busy = std::min(around(program.cpu_share * pace), 1.0) * cpus;
      const double memory = program.memory_share * static_cast<double>(*report.memory_limit) *
                            std::min(0.2 + point / 16.0, 0.9 + point / 960.0);
      series.add({Metric::cpu}, time, busy);
      series.add({Metric::memory}, time, memory);
      *report.use.cpu_seconds += busy * series.step();
      report.use.memory = static_cast<uint64_t>(memory);
      for (GpuUse& gpu : report.gpus) {
        const double share = std::min(around(program.gpu_share * pace), 1.0);
        gpu.busy.add(share, series.step());
        gpu.peak = std::max(gpu.peak, share);
        gpu.memory = static_cast<uint64_t>(0x1p36 * program.gpu_share);
        series.add({Metric::gpu, gpu.id}, time, share * 100);
        series.add({Metric::gpu_memory, gpu.id}, time, static_cast<double>(*gpu.memory));
      }
      if (program.gpus > 0) series.add({Metric::gpu}, time, program.gpu_share * pace * 100);
    }
    if (program.gpus > 0 && program.gpu_share == 0) report.idle_gpus = {{0, seconds}};
    report.series = series.packed(NodeReport::kLargestSeries);
    return report;
  }

  std::map<std::string, portal::Sample> samples_at(UnixTime time) const {
    std::map<std::string, portal::Sample> samples{
        {"slurm_jobs_current", {{"running", 0}, {"pending", 0}}},
        {"slurm_user_cores", {{portal::kAllCores, 32}}},
        {"slurm_hours_maxwait", {{"gpu", 0}, {"normal", 0}}}};
    std::set<std::string> nodes;
    portal::Sample& since_reset = samples["slurm_sdiag_jobs"];
    for (const Run& run : runs_) {
      if (time < run.submit || run.end < time - kDay) continue;
      for (const auto& [series, when] :
           {std::pair("submitted", run.submit), {"started", run.start}, {"completed", run.end}})
        since_reset[series] += when <= time && when / kDay == time / kDay ? 1 : 0;
      if (time >= run.end) continue;
      ++samples["slurm_jobs_current"][time < run.start ? "pending" : "running"];
      if (time < run.start) {
        double& longest = samples["slurm_hours_maxwait"][run.program.gpus > 0 ? "gpu" : "normal"];
        longest = std::max(longest, static_cast<double>(time - run.submit) / kHour);
      } else {
        samples["slurm_user_cores"][run.user.name] += static_cast<double>(run.program.cpus);
        nodes.insert(run.node);
      }
    }
    const auto busy = static_cast<double>(nodes.size());
    samples["slurm_nodes"] = {{"allocated", busy}, {"idle", 4 - busy}};
    samples["slurm_users_current"] = {
        {"running", static_cast<double>(samples["slurm_user_cores"].size() - 1)}};
    return samples;
  }

  const UnixTime now_ = unix_time();
  const UnixTime first_ = now_ - 45 * kDay;
  std::minstd_rand random_;
  std::vector<Run> runs_;
};

}  // namespace
}  // namespace steward

int main(int argc, char** argv) try {
  using namespace steward;
  std::vector<User> users;
  for (const char* text : std::span(argv, argc).subspan(2)) {
    const std::vector<std::string_view> parts = fields_of(text, ':');
    users.push_back({std::string(parts.at(0)),
                     static_cast<uint32_t>(parse_number(parts.at(1)).value()),
                     std::string(parts.at(2))});
  }
  MadeUpHistory history(users);
  Storage storage(argv[1], std::nullopt, "lab");
  storage.writer(fleet::fleet_schema())->write([&](Store& store) { history.write_faults(store); });
  storage.writer(portal::history_schema("lab", {}))->write([&](Store& store) {
    history.write_graphs(store);
  });
  history.write_reports(*storage.writer(usage::usage_schema()));
  history.print_sql();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
