#include "node/resctrl/placement.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/log.h"
#include "core/base/size.h"
#include "node/resctrl/plan.h"
#include "node/resctrl/protocol.h"

namespace steward::resctrl {
namespace {

constexpr size_t kMaxEntries = 1'000'000;

std::optional<uint64_t> sum_of(const std::string& data, const Strings& domains,
                               std::string_view counter) {
  std::optional<uint64_t> sum;
  for (const std::string& domain : domains) {
    // Otherwise it reads Unavailable, Unassigned or Error.
    if (const auto value =
            parse_number(read_attribute(fmt::format("{}/{}/{}", data, domain, counter))))
      sum = sum.value_or(0) + *value;
  }
  return sum;
}

std::string make_monitor(const std::string& parent, const std::string& node, uint32_t job_id) {
  std::string path = fmt::format("{}/mon_groups/{}{}.{}", parent, kOurMonitors, node, job_id);
  rmdir(path.c_str());  // Discards the counts of an earlier run.
  if (mkdir(path.c_str(), 0755) == 0) return path;
  const bool is_used_up = errno == ENOSPC || errno == EBUSY;
  log::info("resctrl: job {} is not monitored: {}", job_id,
            is_used_up ? "there is no free RMID" : errno_text(errno));
  return "";
}

bool matches(const Strings& patterns, const std::string& name) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return pattern == name || fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
         });
}

bool holds(const Condition& when, const JobShape& job) {
  return matches(when.partitions, job.partition) && matches(when.qos, job.qos) &&
         matches(when.accounts, job.account) && when.gpus.has(job.gpus) &&
         when.gpus_per_socket.has(job.most_on_a_socket);
}

}  // namespace

std::string group_for(const JobShape& job, const Settings& settings) {
  if (job.has_whole_node) return "";
  for (const GroupSettings& group : settings.groups) {
    if (group.when && holds(*group.when, job)) return group.name;
  }
  const std::string_view standard = kStandardGroups[std::min<uint64_t>(job.most_on_a_socket, 2)];
  const auto found = std::ranges::find(settings.groups, standard, &GroupSettings::name);
  return found == settings.groups.end() ? "" : found->name;
}

bool depends_on_qos(const Settings& settings) {
  return std::ranges::any_of(
      settings.groups, [](const auto& group) { return group.when && !group.when->qos.empty(); });
}

Counters Counters::of(const std::string& group_directory) {
  const std::string data = group_directory + "/mon_data";
  try {
    const Strings domains = list_directory(data, kMaxEntries);
    return {sum_of(data, domains, "llc_occupancy"), sum_of(data, domains, "mbm_total_bytes"),
            sum_of(data, domains, "mbm_local_bytes")};
  } catch (const Error&) {
    return {};  // The group has just been removed.
  }
}

std::string bytes_text(std::optional<uint64_t> bytes) {
  if (!bytes) return "unknown";
  if (*bytes < 1024) return fmt::format("{} B", *bytes);
  const auto [amount, unit] = scale_size(*bytes);
  return fmt::format("{:.1f} {}iB", amount, unit);
}

Placements::Placements(const std::string& state) : directory_(state + kPlacementsDirectory) {}

void Placements::add(const std::string& node, uint32_t job_id, const JobShape& job,
                     const Settings& settings, const Machine& machine) const {
  const std::string group = machine.resources.empty() ? "" : group_for(job, settings);
  const std::string directory = machine.mount.path + (group.empty() ? "" : '/' + group);
  std::string words = "in " + group;
  if (group.empty()) words = job.has_whole_node ? "unconfined, on a whole node" : "unconfined";
  std::filesystem::create_directories(directory_);
  const bool monitors = settings.monitors && machine.rmids > 0;
  write_file(
      note_of(node, job_id),
      fmt::format("{}\n{}\n{} (gpus={} most_on_a_socket={})\n", group.empty() ? "" : directory,
                  monitors ? make_monitor(directory, node, job_id) : "", words, job.gpus,
                  job.most_on_a_socket));
}

void Placements::finish(const std::string& node, uint32_t job_id) const {
  const std::string monitor = read(node, job_id).monitor_directory;
  if (!monitor.empty() && file_exists(monitor)) {
    const Counters counters = Counters::of(monitor);
    const auto text = [](std::optional<uint64_t> bytes) {
      return bytes ? std::to_string(*bytes) : "unknown";
    };
    log::info("resctrl: job {} ends with llc_occupancy={} mbm_total_bytes={} mbm_local_bytes={}",
              job_id, text(counters.cache_bytes), text(counters.traffic_bytes),
              text(counters.local_traffic_bytes));
    rmdir(monitor.c_str());
  }
  unlink(note_of(node, job_id).c_str());
}

std::vector<Placement> Placements::list() const {
  std::vector<Placement> all;
  for (const std::string& name :
       file_exists(directory_) ? list_directory(directory_, kMaxEntries) : Strings()) {
    const size_t dot = name.rfind('.');
    if (const auto job_id = parse_number(name.substr(dot + 1)))
      all.push_back(read(name.substr(0, dot), static_cast<uint32_t>(*job_id)));
  }
  std::ranges::sort(all, {},
                    [](const Placement& each) { return std::tie(each.job_id, each.node); });
  return all;
}

std::string Placements::note_of(const std::string& node, uint32_t job_id) const {
  return fmt::format("{}{}.{}", directory_, node, job_id);
}

Placement Placements::read(const std::string& node, uint32_t job_id) const {
  try {
    const std::string text = read_file(note_of(node, job_id), size_t{1} << 16);
    const std::vector<std::string_view> lines = lines_of(text);
    if (lines.size() > 1) return {node, job_id, std::string(lines[0]), std::string(lines[1])};
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the job has no note, or has just ended
  }
  return {node, job_id};
}

}  // namespace steward::resctrl
