#include "node/usage/job_cgroup.h"

#include "node/usage/kernel_files.h"

namespace steward::usage {
namespace {

Number only_number(std::string_view text) { return parse_number(trim(text)); }

std::optional<double> in_seconds(Number count, double per_second) {
  return count ? std::optional(static_cast<double>(*count) / per_second) : std::nullopt;
}

/// io.stat has a line for each block device.
uint64_t sum_over_devices(std::string_view name, std::string_view text) {
  uint64_t sum = 0;
  for (const std::string_view line : lines_of(text)) sum += number_after(name, line).value_or(0);
  return sum;
}

/// The kernel counts shared memory as cache, although it cannot drop it.
void set_memory(CgroupReading& reading, Number anonymous, Number files, Number shared) {
  if (!anonymous) return;
  reading.shared_memory = shared.value_or(0);
  reading.use.memory = *anonymous + reading.shared_memory;
  reading.use.cache = std::max(files.value_or(0), reading.shared_memory) - reading.shared_memory;
}

}  // namespace

JobCgroup::JobCgroup(CgroupPaths paths)
    : paths_(std::move(paths)), identity_(FileStamp::of(paths_.memory).inode) {}

void JobCgroup::open_missing_files() {
  const auto open = [](Fd& file, const std::string& directory, const char* name) {
    if (file.get() < 0) file = open_if_there(fmt::format("{}/{}", directory, name));
  };
  const bool is_v2 = paths_.is_version_2;
  open(cpu_, paths_.cpu, is_v2 ? "cpu.stat" : "cpuacct.usage");
  open(memory_, paths_.memory, "memory.stat");
  open(charge_, paths_.memory, is_v2 ? "memory.current" : "memory.usage_in_bytes");
  open(highest_charge_, paths_.memory, is_v2 ? "memory.peak" : "memory.max_usage_in_bytes");
  if (!is_v2) {
    open(cpu_split_, paths_.cpu, "cpuacct.stat");
    return;
  }
  open(events_, paths_.memory, "memory.events");
  open(io_, paths_.cpu, "io.stat");
  open(pressure_[0], paths_.cpu, "cpu.pressure");
  open(pressure_[1], paths_.cpu, "memory.pressure");
  open(pressure_[2], paths_.cpu, "io.pressure");
}

std::optional<CgroupReading> JobCgroup::read() {
  // Slurm sets the controllers up one after the other.
  if (reads_++ < 2 || cpu_.get() < 0 || memory_.get() < 0) open_missing_files();
  // The peak is read first, so that cache that grows meanwhile is not taken for memory.
  CgroupReading reading{.highest_charge = only_number(read_again(highest_charge_))};
  paths_.is_version_2 ? read_version_2(reading) : read_version_1(reading);
  const Number charged = only_number(read_again(charge_));
  reading.charged = charged.value_or(0);
  const bool is_gone = charge_.get() >= 0 ? !charged : !reading.use.cpu_seconds;
  return is_gone ? std::nullopt : std::optional(reading);
}

void JobCgroup::read_version_1(CgroupReading& reading) const {
  CgroupUse& use = reading.use;
  use.cpu_seconds = in_seconds(only_number(read_again(cpu_)), 1e9);
  // These two are sampled, so only their ratio is used.
  const std::string ticks = read_again(cpu_split_);
  const auto user = static_cast<double>(number_after("user", ticks).value_or(0));
  const auto system = static_cast<double>(number_after("system", ticks).value_or(0));
  use.system_seconds = use.cpu_seconds.value_or(0) * system / std::max(user + system, 1.0);
  const std::string memory = read_again(memory_);
  set_memory(reading, number_after("total_rss", memory), number_after("total_cache", memory),
             number_after("total_shmem", memory));
}

void JobCgroup::read_version_2(CgroupReading& reading) const {
  CgroupUse& use = reading.use;
  const std::string cpu = read_again(cpu_);
  use.cpu_seconds = in_seconds(number_after("usage_usec", cpu), 1e6);
  use.system_seconds = in_seconds(number_after("system_usec", cpu), 1e6).value_or(0);
  const std::string memory = read_again(memory_);
  set_memory(reading, number_after("anon", memory), number_after("file", memory),
             number_after("shmem", memory));
  use.oom_kills = number_after("oom_kill", read_again(events_));
  if (io_.get() >= 0) {
    const std::string io = read_again(io_);
    use.read = sum_over_devices("rbytes", io);
    use.written = sum_over_devices("wbytes", io);
  }
  // The first line of each is about some of the processes, and the second about all of them.
  const auto stall = [&](size_t index) {
    return in_seconds(number_after("total", read_again(pressure_.at(index))), 1e6);
  };
  use.cpu_stall_seconds = stall(0);
  use.memory_stall_seconds = stall(1);
  use.io_stall_seconds = stall(2);
}

Number JobCgroup::oom_kills_in(std::string_view step) const {
  if (paths_.is_version_2) return std::nullopt;
  uint64_t kills = 0;
  for (const std::string& each : directories_from(fmt::format("{}/step_{}", paths_.memory, step)))
    kills += number_after("oom_kill", read_if_there(each + "/memory.oom_control")).value_or(0);
  return kills;
}

Number JobCgroup::cpus() const {
  uint64_t count = 0;
  for (const std::string list = read_if_there(paths_.cpuset + "/cpuset.cpus");
       const std::string_view range : split(list, ",\n")) {
    count += parse_number(range.substr(range.find('-') + 1)).value_or(0) -
             parse_number(range.substr(0, range.find('-'))).value_or(0) + 1;
  }
  return count > 0 ? Number(count) : std::nullopt;
}

Number JobCgroup::memory_limit() const {
  constexpr uint64_t kNoLimit = uint64_t{1} << 60;
  const Number limit = only_number(read_if_there(
      paths_.memory + (paths_.is_version_2 ? "/memory.max" : "/memory.limit_in_bytes")));
  return limit < kNoLimit ? limit : std::nullopt;
}

}  // namespace steward::usage
