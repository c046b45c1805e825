#include "policy/engine/user_totals.h"

#include "core/model/arithmetic.h"
#include "policy/engine/amount.h"
#include "policy/engine/scope.h"

namespace steward::policy {
namespace {

template <class Combine>
void combine_sizes(JobSize& size, const JobSize& other, const Combine& combine) {
  for (const auto member :
       {&JobSize::minutes, &JobSize::nodes, &JobSize::cpus, &JobSize::gpus, &JobSize::array_tasks})
    size.*member = combine(size.*member, other.*member);
  if (other.memory) size.memory = combine(size.memory.value_or(0), *other.memory);
}

JobTotals for_all_tasks(JobSize each, const Job& job, const Partition& partition, uint64_t tasks) {
  each.minutes = job.time_limit(partition);
  each.array_tasks = job.spec().array_inx ? 1 : 0;
  JobTotals totals{.jobs = tasks};
  combine_sizes(totals.size, each,
                [&](uint64_t /*none*/, uint64_t one) { return times(one, tasks); });
  return totals;
}

}  // namespace

JobTotals& JobTotals::operator+=(const JobTotals& more) {
  jobs = plus(jobs, more.jobs);
  combine_sizes(size, more.size, plus);
  is_exact &= more.is_exact;
  return *this;
}

JobSize counted_size(const Job& job, const Partition& partition, uint64_t nodes) {
  require_shapes(partition);
  const JobSpec& spec = job.spec();
  JobSize size = largest_allocation(spec, partition, nodes);
  // On more nodes, more threads of the job's cores may be idle. That is no reason to restrict it.
  const uint64_t fewest = allocated_nodes(spec, partition).fewest;
  const bool counts_all_nodes = nodes == fewest || spec.max_nodes || spec.cpus_per_tres ||
                                spec.pn_min_cpus > at_least_one(spec.cpus_per_task) ||
                                has_whole_nodes(spec, partition);
  if (!counts_all_nodes) size.cpus = largest_allocation(spec, partition, fewest).cpus;
  return size;
}

JobTotals totals_of(const Job& job, const Partition& partition, uint64_t tasks) {
  return for_all_tasks(counted_size(job, partition, allocated_nodes(job.spec(), partition).most),
                       job, partition, tasks);
}

std::optional<CountedJob> CountedJob::of(const Job& job, const Scope& scope, uint64_t tasks,
                                         const std::optional<JobSize>& allocated) {
  CountedJob counted{.totals = {.jobs = tasks}};
  for (const Partition* partition : job.partitions()) {
    const std::vector<Scope::Match> there = scope.matches_of(job, *partition);
    if (there.empty()) continue;
    counted.matches.insert(counted.matches.end(), there.begin(), there.end());
    const JobTotals totals = allocated ? for_all_tasks(*allocated, job, *partition, tasks)
                                       : totals_of(job, *partition, tasks);
    combine_sizes(counted.totals.size, totals.size,
                  [](uint64_t a, uint64_t b) { return std::max(a, b); });
  }
  if (counted.matches.empty()) return std::nullopt;
  std::ranges::sort(counted.matches);
  counted.matches.erase(std::ranges::unique(counted.matches).begin(), counted.matches.end());
  return counted;
}

std::optional<CountedJob> CountedJob::of(const JobRecord& queued, const Scope& scope,
                                         const Context& context) {
  const Request request = queued.as_request();
  std::optional<JobSize> allocated;
  if (queued.holds_nodes()) {
    allocated = {.nodes = queued.node_count, .cpus = queued.cpus, .gpus = queued.gpus};
    if (memory_request(request.spec)) allocated->memory = queued.memory;
  }
  return of(Job(request, context, request.spec), scope, queued.count(), allocated);
}

bool is_counted(const std::vector<Scope::Match>& matches, const Scope& scope, const Job& request) {
  return std::ranges::any_of(
      matches, [&](const Scope::Match& match) { return scope.covers(match, request); });
}

const JobTotals& UserTotals::of(const Scope& scope, const Job& request,
                                const IsEnough& is_enough) const {
  const auto found = known.find(scope.text());
  if (found != known.end() && (found->second.is_exact || is_enough(found->second)))
    return found->second;
  if (!ask) throw NotYetKnown("the list of the user's jobs");
  return known[scope.text()] = ask(scope, request, is_enough);
}

}  // namespace steward::policy
