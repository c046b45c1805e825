#include "node/gate/pbs.h"

#include <thread>

#include "core/base/duration.h"
#include "core/base/log.h"
#include "core/config/config_files.h"
#include "node/gate/slurm_queries.h"
#include "slurm/api/host_list.h"

namespace steward::node {
namespace {

/// Waits for as long as a failover takes. The job cannot start without a controller anyway.
JobRecord await_record(const Job& job) {
  using namespace std::chrono_literals;
  for (const auto deadline = Clock::now() + 3min;; std::this_thread::sleep_for(1s)) {
    try {
      return real_slurm().find_job(job.id).value_or(JobRecord());
    } catch (const Error& error) {
      if (Clock::now() > deadline) throw;
      log::error("job {} waits for its PBS_* variables: {}", job.id, error.what());
    }
  }
}

}  // namespace

Strings hosts_by_cpu(const Strings& hosts, std::string_view cpus_per_node) {
  Strings lines;
  size_t host = 0;
  for (const std::string_view group : split(cpus_per_node, ",")) {
    const std::vector<std::string_view> numbers = split(group, "(x)");
    const uint64_t cpus = numbers.empty() ? 0 : parse_number(numbers[0]).value_or(0);
    for (uint64_t left = numbers.size() > 1 ? parse_number(numbers[1]).value_or(0) : 1; left > 0;
         --left, ++host) {
      if (host < hosts.size()) lines.insert(lines.end(), cpus, hosts[host]);
    }
  }
  if (host != hosts.size() || lines.empty())
    throw Error("the CPU counts {} do not fit {} nodes", excerpt(cpus_per_node), hosts.size());
  return lines;
}

Strings prepare_pbs_environment(const Job& job) {
  std::string nodes = environment_or("SLURM_JOB_NODELIST", environment_or("SLURM_NODELIST", ""));
  const auto start = parse_number(environment_or("SLURM_JOB_START_TIME", ""));
  const auto end = parse_number(environment_or("SLURM_JOB_END_TIME", ""));
  Number limit;
  if (!nodes.empty() && start && end) {
    limit = (*end - *start + 30) / 60;
  } else {  // Slurm 22.05 does not give these variables to a prolog.
    const JobRecord record = await_record(job);
    nodes = record.nodes;
    limit = record.minutes_allowed;
  }
  const Strings hosts = slurm::expand_hosts(nodes);
  const Strings lines = hosts_by_cpu(hosts, environment_or("SLURM_JOB_CPUS_PER_NODE", ""));
  const std::string file = job.state_directory() + "/nodes";
  write_file(file, join(lines, "\n") + '\n');

  Strings variables{fmt::format("PBS_JOBID={}", job.id), "PBS_NODEFILE=" + file,
                    fmt::format("PBS_NP={}", lines.size()),
                    fmt::format("PBS_NUM_NODES={}", hosts.size()),
                    fmt::format("PBS_NUM_PPN={}", std::ranges::count(lines, hosts.front()))};
  constexpr uint64_t kStandsForUnlimited = uint64_t{365} * 24 * 60;
  const uint64_t minutes = limit.value_or(kStandsForUnlimited);
  variables.push_back("PBS_WALLTIME=" +
                      (minutes < kStandsForUnlimited ? std::to_string(minutes * 60) : ""));
  return variables;
}

}  // namespace steward::node
