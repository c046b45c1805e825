#include "node/usage/cgroup_tree.h"

#include "core/model/job_id.h"
#include "node/usage/kernel_files.h"

namespace steward::usage {
namespace {

std::optional<uint32_t> id_after(std::string_view prefix, std::string_view name) {
  const auto id = name.starts_with(prefix) ? parse_number(name.substr(prefix.size())) : Number();
  return id && *id <= UINT32_MAX ? std::optional(static_cast<uint32_t>(*id)) : std::nullopt;
}

std::vector<uint32_t> processes_in(const std::string& directory) {
  std::vector<uint32_t> pids;
  for (const std::string list = read_if_there(directory + "/cgroup.procs");
       const std::string_view line : split(list, "\n"))
    pids.push_back(id_after("", line).value_or(0));
  return pids;
}

}  // namespace

CgroupTree::CgroupTree(std::string mount_point, std::string node, std::string proc)
    : mount_point_(std::move(mount_point)), node_(std::move(node)), proc_(std::move(proc)) {}

std::map<uint32_t, CgroupPaths> CgroupTree::find_jobs() {
  std::map<uint32_t, CgroupPaths> jobs;
  std::map<std::string, uint32_t> sluids;
  for (const std::string& name : names_in(mount_point_)) {
    if (name.ends_with(".slice")) {
      for (const std::string& prefix : {std::string(), node_ + '_'})
        find_version_2(fmt::format("{}/{}/{}slurmstepd.scope", mount_point_, name, prefix), jobs,
                       sluids);
    }
  }
  for (const std::string& base : {std::string("slurm"), "slurm_" + node_})
    find_version_1(base, jobs);
  job_by_sluid_ = std::move(sluids);
  return jobs;
}

void CgroupTree::find_version_1(const std::string& base,
                                std::map<uint32_t, CgroupPaths>& jobs) const {
  const auto path_of = [&](std::string_view controller, std::string_view rest) {
    return fmt::format("{}/{}/{}/{}", mount_point_, controller, base, rest);
  };
  // Slurm uses cpuacct only together with memory.
  for (const std::string& user : names_in(path_of("memory", ""))) {
    if (!user.starts_with("uid_")) continue;
    for (const std::string& name : names_in(path_of("memory", user))) {
      if (const auto id = id_after("job_", name)) {
        const std::string rest = fmt::format("{}/{}", user, name);
        jobs[*id] = {false, path_of("cpuacct", rest), path_of("memory", rest),
                     path_of("cpuset", rest)};
      }
    }
  }
}

void CgroupTree::find_version_2(const std::string& scope, std::map<uint32_t, CgroupPaths>& jobs,
                                std::map<std::string, uint32_t>& sluids) const {
  for (const std::string& name : names_in(scope)) {
    const std::string path = fmt::format("{}/{}", scope, name);
    std::optional<uint32_t> id = id_after("job_", name);
    if (!id && Sluid::parse(name)) {
      const auto known = job_by_sluid_.find(name);
      id = known == job_by_sluid_.end() ? job_in(path) : known->second;
      if (id) sluids[name] = *id;
    }
    if (id) jobs[*id] = {true, path, path, path};
  }
}

/// A SLUID does not contain the job's id, but each slurmstepd has a title such as
/// `slurmstepd: [7.batch]`. Users' processes are never in a step's cgroup `slurm`.
std::optional<uint32_t> CgroupTree::job_in(const std::string& directory) const {
  for (const std::string& step : names_in(directory)) {
    if (!step.starts_with("step_")) continue;
    for (const uint32_t pid : processes_in(fmt::format("{}/{}/slurm", directory, step))) {
      const std::string title = read_if_there(fmt::format("{}/{}/cmdline", proc_, pid));
      if (const auto id = id_after("slurmstepd: [", title.substr(0, title.find('.')))) return id;
    }
  }
  return std::nullopt;
}

std::vector<uint32_t> processes_of(const CgroupPaths& job) {
  std::vector<uint32_t> pids;
  for (const std::string& directory : directories_from(job.memory))
    std::ranges::copy(processes_in(directory), std::back_inserter(pids));
  return pids;
}

bool CgroupTree::has_processes(const CgroupPaths& job) { return !processes_of(job).empty(); }

std::optional<uint32_t> CgroupTree::owner_of(const CgroupPaths& job) const {
  if (!job.is_version_2) return id_after("uid_", name_in(directory_of(job.memory)));
  for (const uint32_t pid : processes_of(job)) {
    const std::string status = read_if_there(fmt::format("{}/{}/status", proc_, pid));
    const Number uid = number_after("Uid:", replaced(status, "\t", " "));
    if (uid > 0U) return static_cast<uint32_t>(*uid);
  }
  return std::nullopt;
}

}  // namespace steward::usage
