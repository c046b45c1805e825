#include "core/model/measurement.h"

#include <cmath>
#include <set>

#include "core/base/error.h"

namespace steward {
namespace {

/// Slurm's authentication fails when clocks differ by more.
constexpr double kMostClockError = 300;
/// Slurm's times are whole seconds, and a job ends a moment after its last sample.
constexpr double kEdgeSeconds = 2;

template <class Value>
void add_if_known(std::optional<Value>& sum, const std::optional<Value>& more) {
  if (more) sum = sum.value_or(0) + *more;
}

/// Everything but the peaks.
void add_counters(CgroupUse& sum, const CgroupUse& more) {
  sum.system_seconds += more.system_seconds;
  for (const auto member : {&CgroupUse::cpu_seconds, &CgroupUse::cpu_stall_seconds,
                            &CgroupUse::memory_stall_seconds, &CgroupUse::io_stall_seconds})
    add_if_known(sum.*member, more.*member);
  for (const auto member : {&CgroupUse::oom_kills, &CgroupUse::read, &CgroupUse::written})
    add_if_known(sum.*member, more.*member);
}

double offset_of(const NodeReport& report, const JobRecord& run) {
  return std::max(report.time().from - static_cast<double>(run.start), 0.0);
}

void join_reports(NodeReport& all, const NodeReport& next, double offset) {
  all.seconds = std::max(all.seconds, offset + next.seconds);
  all.gpu_seconds = std::max(all.gpu_seconds, offset + next.gpu_seconds);
  all.is_final = next.is_final;
  all.gap_seconds += next.gap_seconds + (next.has_start ? 0 : offset);
  all.unread_seconds += next.unread_seconds;
  all.cpus = std::max(all.cpus, next.cpus);
  all.memory_limit = std::max(all.memory_limit, next.memory_limit);
  add_counters(all.use, next.use);
  all.use.memory = std::max(all.use.memory, next.use.memory);
  all.use.cache = std::max(all.use.cache, next.use.cache);
  for (const GpuUse& gpu : next.gpus) {
    const auto same = std::ranges::find(all.gpus, gpu.id, &GpuUse::id);
    same == all.gpus.end() ? all.gpus.push_back(gpu) : * same += gpu;
  }
  for (const auto spans : {&NodeReport::idle_cpus, &NodeReport::idle_gpus}) {
    for (const Span& span : next.*spans) add_idle_time(all.*spans, span.shifted(offset));
  }
}

bool covers_run(const NodeReport& node, const JobRecord& run) {
  const double elapsed = run.end == 0 ? node.seconds : static_cast<double>(run.end - run.start);
  const double unreported =
      node.is_final || run.end == 0 ? 0 : std::max(elapsed - node.seconds, 1.0);
  return node.use.cpu_seconds && node.use.memory &&
         node.unread_seconds + unreported <= 0.02 * elapsed && node.gap_seconds <= 0.1 * elapsed;
}

IdleSpans shared_spans(const IdleSpans& some, const IdleSpans& others) {
  IdleSpans both;
  for (const Span& one : some) {
    for (const Span& other : others) {
      if (const Span span = one.shared_with(other); span.seconds() > 0) add_idle_time(both, span);
    }
  }
  return both;
}

/// Sorts the items, and removes those in the middle.
template <class Item, class Rank>
void keep_extremes(std::vector<Item>& items, const Rank& rank) {
  constexpr auto kHalf = static_cast<ptrdiff_t>(Measurement::kMostListed / 2);
  std::ranges::sort(items, {}, rank);
  if (items.size() > Measurement::kMostListed)
    items.erase(items.begin() + kHalf, items.end() - kHalf);
}

void add_node(Measurement& all, const NodeReport& node, uint64_t usual_cpus) {
  add_counters(all.total, node.use);
  add_if_known(all.total.memory, node.use.memory);
  add_if_known(all.total.cache, node.use.cache);
  const uint64_t memory = node.use.memory.value_or(0);
  if (memory >= all.fullest_node.amount) all.fullest_node = {memory, node.node};
  all.nodes.push_back(
      {node.node, node.use.cpu_seconds.value_or(0), memory, node.cpus.value_or(usual_cpus)});
  all.seconds = std::min(all.seconds, node.seconds);
  all.idle_cpus = shared_spans(all.idle_cpus, node.idle_cpus);
  if (node.gpus.empty()) return;
  all.gpu_seconds = std::min(all.gpu_seconds, node.gpu_seconds);
  all.idle_gpus = shared_spans(all.idle_gpus, node.idle_gpus);
  for (const GpuUse& gpu : node.gpus) {
    ++all.gpu_count;
    all.idle_gpu_count += gpu.is_idle() ? 1 : 0;
    all.all_gpus += gpu;
    all.gpus.push_back({node.node, gpu});
    const double needed = 0.9 * (node.is_final ? node.seconds : node.gpu_seconds) - kEdgeSeconds;
    all.has_all_gpus = all.has_all_gpus && gpu.busy.seconds > std::max(needed, 0.0);
  }
}

/// How far the middle of the report is from the run.
double distance_between(const NodeReport& report, const JobRecord& run) {
  const double middle = (report.time().from + report.time().to) / 2;
  const double after_end = run.end == 0 ? 0 : middle - static_cast<double>(run.end + 1);
  return std::max({static_cast<double>(run.start) - middle, after_end, 0.0});
}

}  // namespace

std::map<std::string, NodeReport> reports_by_node(const JobRecord& run,
                                                  std::span<const NodeReport> reports) {
  std::multimap<int64_t, const NodeReport*> in_order;
  for (const NodeReport& report : reports) in_order.emplace(report.began, &report);
  std::map<std::string, NodeReport> nodes;
  for (const auto& [began, report] : in_order) {
    nodes[report->node].node = report->node;
    join_reports(nodes[report->node], *report, offset_of(*report, run));
  }
  return nodes;
}

std::optional<Measurement> Measurement::of(const JobRecord& run,
                                           std::span<const NodeReport> reports) {
  if (reports.empty()) return std::nullopt;
  const std::map<std::string, NodeReport> by_node = reports_by_node(run, reports);
  const bool has_all_nodes = by_node.size() >= run.node_count;
  Measurement all{.node_count = by_node.size(),
                  .is_complete = has_all_nodes,
                  .seconds = HUGE_VAL,
                  .gpu_seconds = HUGE_VAL,
                  .has_all_gpus = has_all_nodes,
                  .idle_cpus = {{0, HUGE_VAL}},
                  .idle_gpus = {{0, HUGE_VAL}}};
  for (const auto& [name, node] : by_node) {
    add_node(all, node, run.cpus / std::max<uint64_t>(run.node_count, 1));
    all.is_complete = all.is_complete && covers_run(node, run);
    all.has_all_gpus = all.has_all_gpus && (node.is_final || run.end == 0);
  }
  const bool knows_gpus = has_all_nodes && all.gpu_count >= std::max<uint64_t>(run.gpus, 1);
  all.has_all_gpus = all.has_all_gpus && knows_gpus;
  if (!has_all_nodes) all.idle_cpus.clear();
  if (!knows_gpus) all.idle_gpus.clear();
  if (all.gpu_count == 0) all.gpu_seconds = 0;
  keep_extremes(all.nodes, &Node::seconds_per_cpu);
  keep_extremes(all.gpus, [](const Gpu& gpu) { return gpu.use.busy.mean(); });
  return all;
}

std::optional<Span> Measurement::idle_at_end(Resource resource) const {
  const IdleSpans& spans = idle(resource);
  const double latest = resource == Resource::cpus ? seconds : gpu_seconds;
  return reaches(spans, latest) ? std::optional(spans.back()) : std::nullopt;
}

std::optional<Span> Measurement::idle_until_exit(const JobRecord& run, Resource resource) const {
  constexpr double kSecondsToExit = 60;
  if (resource != Resource::cpus || (run.state != "TIMEOUT" && run.state != "CANCELLED"))
    return idle_at_end(resource);
  for (const Span& span : idle_cpus) {
    if (span.to >= seconds - kSecondsToExit) return Span{span.from, seconds};
  }
  return std::nullopt;
}

Series series_of(const JobRecord& run, std::span<const NodeReport> reports) {
  std::vector<std::pair<const NodeReport*, Series>> parts;
  std::set<std::pair<std::string, std::string>> gpus;
  double step = 0;
  double end = 0;
  for (const NodeReport& report : reports) {
    try {
      Series part = Series::unpack(report.series);
      if (part.size() == 0) continue;
      step = std::max(step, part.step());
      end = std::max(end, offset_of(report, run) + part.step() * static_cast<double>(part.size()));
      parts.emplace_back(&report, std::move(part));
      for (const GpuUse& gpu : report.gpus) gpus.emplace(report.node, gpu.id);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the totals are still right
    }
  }
  while (end > step * Series::kMostPoints) step *= 2;
  std::map<std::string, Series> nodes;
  for (const auto& [report, part] : parts) {
    // A shift by a part of a step would mix each point with its neighbour.
    const double late = std::max(offset_of(*report, run) - kEdgeSeconds, 0.0);
    const double offset = std::floor(late / part.step()) * part.step();
    nodes.try_emplace(report->node, step).first->second.add(part, offset);
  }
  return Series::of_nodes(nodes, gpus.size() <= Measurement::kMostListed);
}

std::vector<NodeReport> reports_of(const JobRecord& run, const Strings& hosts,
                                   const std::vector<const JobRecord*>& all_runs,
                                   std::span<const NodeReport> reports) {
  const std::set<std::string_view> known(hosts.begin(), hosts.end());
  std::vector<NodeReport> own;
  for (const NodeReport& report : reports) {
    if (run.start == 0 || report.job_id != run.id || !known.contains(report.node)) continue;
    const double distance = distance_between(report, run);
    const auto is_nearer = [&](const JobRecord* other) {
      return other->start != 0 && distance_between(report, *other) < distance;
    };
    if (distance <= kMostClockError && std::ranges::none_of(all_runs, is_nearer))
      own.push_back(report);
  }
  return own;
}

}  // namespace steward
