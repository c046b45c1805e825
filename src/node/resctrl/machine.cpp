#include "node/resctrl/machine.h"

#include <set>

#include "core/base/error.h"
#include "core/os/file.h"

namespace steward::resctrl {
namespace {

constexpr size_t kMaxNames = 100'000;
constexpr size_t kMaxAttributeSize = size_t{64} << 20;
/// The kernel tracks free CLOSIDs in a 32-bit word, however many the hardware has.
constexpr uint64_t kMaxClosids = 32;
constexpr uint64_t kAmdWithoutLimit = 2048;
#ifdef __aarch64__
constexpr bool kRoundsBandwidth = true;  // MPAM holds a binary fraction.
#else
constexpr bool kRoundsBandwidth = false;
#endif

uint64_t number_in(const std::string& path) {
  return parse_number(read_attribute(path)).value_or(0);
}

Group read_group(const std::string& root, const std::string& name) {
  const std::string path = root + '/' + name;
  Group group{name, parse_schemata(read_attribute(path + "/schemata")),
              read_attribute(path + "/mode")};
  try {
    group.monitors = list_directory(path + "/mon_groups", kMaxNames);
  } catch (const Error&) {
    // The hardware may not monitor, or another program has just removed its group.
    if (file_exists(path + "/mon_groups")) throw;
  }
  return group;
}

Resource read_resource(const Mount& mount, const std::string& name,
                       const std::map<uint64_t, uint64_t>& in_root) {
  const std::string info = fmt::format("{}/info/{}/", mount.path, name);
  // Only AMD's bandwidth is not linear.
  const bool is_amd = read_attribute(mount.path + "/info/MB/delay_linear") == "0";
  Resource resource{.name = name};
  for (const auto& [domain, value] : in_root) {
    resource.domains.push_back(domain);
    resource.full = std::max(resource.full, value);
  }
  if (is_cache(name)) {
    const std::string sparse = read_attribute(info + "sparse_masks");
    resource.full = parse_value(name, read_attribute(info + "cbm_mask")).value_or(resource.full);
    resource.least = number_in(info + "min_cbm_bits");
    resource.allows_gaps = sparse.empty() ? is_amd : sparse == "1";
  } else if (name == "MB" && contains(split(mount.options, ","), "mba_MBps")) {
    resource.unit = Unit::mebibytes;
    resource.full = UINT32_MAX;
  } else {
    resource.unit = is_amd ? Unit::eighths_of_gb : Unit::percent;
    // AMD's greatest value differs between models, and shows only in a group that has no limit.
    resource.full = std::max(resource.full, is_amd ? kAmdWithoutLimit : 100);
    resource.least = number_in(info + "min_bandwidth");
    resource.step = std::max<uint64_t>(number_in(info + "bandwidth_gran"), 1);
  }
  return resource;
}

uint64_t count_distinct(std::string_view attribute) {
  const std::string cpus = "/sys/devices/system/cpu";
  std::set<std::string> values;
  for (const std::string& name : list_directory(cpus, kMaxNames)) {
    if (name.starts_with("cpu") && parse_number(name.substr(3)))
      values.insert(read_attribute(fmt::format("{}/{}/topology/{}", cpus, name, attribute)));
  }
  values.erase("");
  return std::max<uint64_t>(values.size(), 1);
}

}  // namespace

Machine Machine::read(const Mount& mount, uint64_t sockets) {
  Machine machine{.mount = mount,
                  .groups = {read_group(mount.path, "")},
                  .closids = kMaxClosids,
                  .rmids = number_in(mount.path + "/info/L3_MON/num_rmids"),
                  .sockets = sockets};
  for (const auto& [name, values] : machine.groups[0].schemata) {
    machine.resources.push_back(read_resource(mount, name, values));
    machine.closids = std::min(machine.closids,
                               number_in(fmt::format("{}/info/{}/num_closids", mount.path, name)));
  }
  for (const std::string& name : list_directory(mount.path, kMaxNames)) {
    if (file_exists(fmt::format("{}/{}/schemata", mount.path, name)))
      machine.groups.push_back(read_group(mount.path, name));
  }
  return machine;
}

const Resource* Machine::resource(std::string_view name) const {
  const auto found = std::ranges::find(resources, name, &Resource::name);
  return found == resources.end() ? nullptr : &*found;
}

const Group* Machine::group(std::string_view name) const {
  const auto found = std::ranges::find(groups, name, &Group::name);
  return found == groups.end() ? nullptr : &*found;
}

uint64_t Machine::tolerance() const {
  const Resource* bandwidth = resource("MB");
  return bandwidth != nullptr && kRoundsBandwidth ? bandwidth->step : 0;
}

uint64_t count_sockets() { return count_distinct("physical_package_id"); }

uint64_t count_cores() { return count_distinct("thread_siblings_list"); }

std::string read_attribute(const std::string& path) {
  try {
    return std::string(trim(read_file(path, kMaxAttributeSize)));
  } catch (const Error&) {
    return "";
  }
}

}  // namespace steward::resctrl
