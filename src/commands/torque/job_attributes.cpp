#include "commands/torque/job_attributes.h"

#include <fmt/core.h>

#include <array>
#include <ctime>

#include "commands/torque/job_terms.h"
#include "core/base/markup.h"
#include "core/base/size.h"
#include "core/os/unix_users.h"
#include "slurm/api/host_list.h"

namespace steward::torque {
namespace {

using Attributes = std::vector<std::pair<std::string_view, std::string>>;
using TimeText = std::string (*)(UnixTime);

std::string as_date(UnixTime time) {
  const auto seconds = static_cast<time_t>(time);
  std::tm fields{};
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%a %b %e %H:%M:%S %Y",
                                     localtime_r(&seconds, &fields))};
}

std::string as_seconds(UnixTime time) { return std::to_string(time); }

/// Torque adds 256 to a signal.
std::string exit_text(const JobRecord& job) {
  if (!job.is_over()) return "";
  return std::to_string(job.signal() != 0 ? 256 + job.signal() : job.exit_status());
}

Attributes attributes_of(const JobRecord& job, UnixTime now, TimeText time_text) {
  const auto moment = [&](UnixTime time) { return time == 0 ? "" : time_text(time); };
  const auto count = [](uint64_t number) { return number == 0 ? "" : std::to_string(number); };
  const auto size = [](Number mebibytes) { return mebibytes ? size_text(*mebibytes) : ""; };
  const std::string& user = cached_user_name(job.uid);
  const uint64_t limit = job.minutes_allowed.value_or(kUnlimited);
  Attributes all{
      {"Job_Name", std::string(shown_name(job))},
      {"Job_Owner", user + '@' + job.submit_host},
      {"interactive", job.is_batch ? "" : "True"},
      {"job_state", std::string(state_letter(job, now))},
      {"queue", job.partition},
      {"qtime", moment(job.submit)},
      {"mtime", moment(std::max({job.submit, job.start, job.end}))},
      {"ctime", moment(job.submit)},
      {"Account_Name", job.account},
      {"exec_host", hosts_text(job)},
      {"Priority", std::to_string(job.priority)},
      {"euser", fmt::format("{}({})", user, job.uid)},
      {"egroup", fmt::format("{}({})", cached_group_name(job.gid), job.gid)},
      {"Resource_List.walltime", limit == kUnlimited ? "" : clock_text(limit * 60)},
      {"Resource_List.nodect", count(job.node_count)},
      {"Resource_List.ncpus", count(job.cpus)},
      {"Resource_List.mem", size(job.memory_per_node)},
      {"Resource_List.pmem", size(job.memory_per_cpu)},
      {"Resource_List.gpus", count(job.gpus)},
      {"resources_used.walltime", job.start == 0 ? "" : clock_text(job.seconds_used)},
      {"depend", job.dependency},
      {"init_work_dir", job.directory},
      {"start_time", moment(job.start)},
      {"comp_time", moment(job.end)},
      {"exit_status", exit_text(job)},
  };
  std::erase_if(all, [](const auto& attribute) { return attribute.second.empty(); });
  return all;
}

std::string element(std::string_view name, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", name, markup_text(printable(text)));
}

}  // namespace

std::string full_text(const JobRecord& job, UnixTime now) {
  std::string text = fmt::format("Job Id:\t{}\n", torque_id(job));
  for (const auto& [key, value] : attributes_of(job, now, as_date))
    text += fmt::format("\t{} = {}\n", key, printable(value));
  return text + '\n';
}

std::string xml_text(const JobRecord& job, UnixTime now) {
  std::string text = "<Job>" + element("Job_Id", torque_id(job));
  std::string_view open;
  const auto enter = [&](std::string_view group) {
    if (group == open) return;
    if (!open.empty()) text += fmt::format("</{}>", open);
    if (!group.empty()) text += fmt::format("<{}>", group);
    open = group;
  };
  for (const auto& [key, value] : attributes_of(job, now, as_seconds)) {
    const size_t dot = key.find('.');
    enter(dot == std::string_view::npos ? "" : key.substr(0, dot));
    text += element(key.substr(dot + 1), value);
  }
  enter("");
  return text + "</Job>";
}

std::string_view shown_name(const JobRecord& job) {
  return job.name.empty() ? std::string_view("Allocation") : job.name;
}

std::string hosts_text(const JobRecord& job) {
  if (job.nodes.empty()) return "";
  Strings hosts = slurm::expand_hosts(job.nodes);
  for (size_t index = 0; hosts.size() == job.cpus_by_node.size() && index < hosts.size(); ++index)
    hosts[index] += fmt::format("/{}", job.cpus_by_node[index]);
  return join(hosts, "+");
}

std::string size_text(uint64_t mebibytes) { return lowercase(mebibytes_text(mebibytes)) + 'b'; }

}  // namespace steward::torque
