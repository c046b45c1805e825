#include "server/portal/overview/graphs.h"

#include <array>

namespace steward::portal {
namespace {

using metrics::Snapshot;

/// With these the history has a bounded size, however many users and partitions there are.
constexpr size_t kMostUsers = 12;
constexpr size_t kMostPartitions = 40;

Sample sample_of(std::initializer_list<std::pair<const char*, uint64_t>> counts) {
  Sample sample;
  for (const auto& [name, count] : counts) sample[name] = static_cast<double>(count);
  return sample;
}

/// Returns the sum of the rest.
double keep_largest(Sample& sample, size_t count) {
  std::vector<std::pair<double, std::string>> order;
  for (const auto& [name, value] : sample) order.emplace_back(-value, name);
  std::ranges::sort(order);
  double rest = 0;
  for (size_t index = count; index < order.size(); ++index)
    rest += sample.extract(order[index].second).mapped();
  return rest;
}

std::optional<Sample> since_reset(const Snapshot& snapshot) {
  const auto* stats = snapshot.scheduler.fresh();
  if (stats == nullptr) return std::nullopt;
  return sample_of({{"submitted", stats->submitted},
                    {"started", stats->started},
                    {"completed", stats->completed},
                    {"cancelled", stats->cancelled},
                    {"failed", stats->failed}});
}

std::optional<Sample> nodes(const Snapshot& snapshot) {
  const auto* summary = snapshot.nodes.fresh();
  if (summary == nullptr) return std::nullopt;
  Sample sample;
  for (size_t index = 0; index < summary->by_class.size(); ++index)
    sample[std::string(kNodeClassNames.at(index))] =
        static_cast<double>(summary->by_class.at(index));
  return sample;
}

std::optional<Sample> waits(const Snapshot& snapshot) {
  const auto* queue = snapshot.jobs.fresh();
  if (queue == nullptr) return std::nullopt;
  Sample sample;
  for (const auto& [name, partition] : queue->by_partition)
    sample[name] = static_cast<double>(partition.longest_wait) / 3600;
  keep_largest(sample, kMostPartitions);
  return sample;
}

std::optional<Sample> jobs(const Snapshot& snapshot) {
  const auto* queue = snapshot.jobs.fresh();
  if (queue == nullptr) return std::nullopt;
  return sample_of({{"running", queue->all.running},
                    {"suspended", queue->all.suspended},
                    {"pending", queue->all.eligible},
                    {"onhold", queue->all.on_hold}});
}

std::optional<Sample> users(const Snapshot& snapshot) {
  const auto* queue = snapshot.jobs.fresh();
  if (queue == nullptr) return std::nullopt;
  return sample_of({{"running", queue->users_running},
                    {"suspended", queue->users_suspended},
                    {"pending", queue->users_eligible},
                    {"onhold", queue->users_on_hold}});
}

std::optional<Sample> cores(const Snapshot& snapshot) {
  const auto* queue = snapshot.jobs.fresh();
  if (queue == nullptr) return std::nullopt;
  Sample sample;
  for (const auto& [user, counts] : queue->by_user) {
    if (counts.cpus > 0) sample[user] = static_cast<double>(counts.cpus);
  }
  if (const double rest = keep_largest(sample, kMostUsers); rest > 0) sample[kOtherUsers] = rest;
  if (snapshot.nodes.is_hidden) return sample;
  if (snapshot.nodes.fresh() == nullptr) return std::nullopt;
  sample[kAllCores] = static_cast<double>(snapshot.nodes.value->cpus_in_service);
  return sample;
}

bool hides_jobs(const Snapshot& snapshot) { return snapshot.jobs.is_hidden; }

constexpr std::array<Graph, 6> kGraphs{{
    {"slurm_sdiag_jobs", since_reset, [](const Snapshot&) { return false; }},
    {"slurm_nodes", nodes, [](const Snapshot& all) { return all.nodes.is_hidden; }},
    {"slurm_hours_maxwait", waits,
     [](const Snapshot& all) { return hides_jobs(all) || all.hidden.partitions; }},
    {"slurm_jobs_current", jobs, hides_jobs},
    {"slurm_users_current", users, hides_jobs},
    {"slurm_user_cores", cores,
     [](const Snapshot& all) { return all.hidden.jobs || all.hidden.users; }},
}};

constexpr int64_t kHour = 3600;
constexpr int64_t kDay = 24 * kHour;
constexpr std::array<Period, 7> kPeriods{{
    {"hour", kHour, 60},
    {"2hr", 2 * kHour, 60},
    {"4hr", 4 * kHour, 60},
    {"day", kDay, 300},
    {"week", 7 * kDay, 1800},
    {"month", 31 * kDay, 2 * kHour},
    {"year", 366 * kDay, kDay},
}};

}  // namespace

std::span<const Graph> graphs() { return kGraphs; }
std::span<const Period> periods() { return kPeriods; }

}  // namespace steward::portal
