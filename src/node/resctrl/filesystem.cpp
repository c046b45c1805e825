#include "node/resctrl/filesystem.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <thread>

#include "core/base/log.h"

namespace steward::resctrl {
namespace {

using namespace std::chrono_literals;
using Action = PlannedGroup::Action;

constexpr const char* kDefaultMountPoint = "/sys/fs/resctrl";

std::string holder_of(const Fd& file) {
  struct stat status{};
  fstat(file.get(), &status);
  const std::string key =
      fmt::format("{:02x}:{:02x}:{}", major(status.st_dev), minor(status.st_dev), status.st_ino);
  const std::string locks = read_attribute("/proc/locks");
  for (const std::string_view line : lines_of(locks)) {
    const std::vector<std::string_view> words = split(line, " ");
    if (words.size() > 5 && words[5] == key)
      return fmt::format("process {} ({})", words[4],
                         printable(read_attribute(fmt::format("/proc/{}/comm", words[4]))));
  }
  return "another process";
}

/// last_cmd_status is shared by the whole machine and may be stale or say "ok", so it is only a
/// hint.
std::string kernel_error(const Machine& machine, int code) {
  const std::string status = read_attribute(machine.mount.path + "/info/last_cmd_status");
  if (status.empty() || status == "ok") return errno_text(code);
  return fmt::format("{} (last_cmd_status: {})", errno_text(code),
                     printable(lines_of(status).back()));
}

/// Frees an RMID. A job can run without its counters, but not without its group.
bool remove_one_monitor(const Machine& machine) {
  for (const Group& group : machine.groups) {
    for (const std::string& name : group.monitors) {
      const std::string path =
          fmt::format("{}/{}/mon_groups/{}", machine.mount.path, group.name, name);
      if (!name.starts_with(kOurMonitors) || rmdir(path.c_str()) != 0) continue;
      log::info("resctrl: the monitoring group {} is removed to free an RMID for a new group",
                name);
      return true;
    }
  }
  return false;
}

void create(const Machine& machine, const std::string& name) {
  const std::string path = machine.mount.path + '/' + name;
  for (const auto deadline = Clock::now() + 10s; mkdir(path.c_str(), 0755) != 0;) {
    const int code = errno;
    const std::string cause = kernel_error(machine, code);
    if (code == ENOSPC && cause.find("RMID") != std::string::npos && remove_one_monitor(machine))
      continue;
    // A freed RMID stays busy until its cache lines have been evicted.
    if (code != EBUSY || Clock::now() > deadline) throw Error("cannot create {}: {}", path, cause);
    if (Clock::now() > deadline - 7s) remove_one_monitor(machine);
    std::this_thread::sleep_for(250ms);
  }
}

void undo(const PlannedGroup& group, const Machine& machine) {
  try {
    if (group.action == Action::create) {
      checked(rmdir((machine.mount.path + '/' + group.name).c_str()), "cannot remove", group.name);
    } else {
      write_schemata(machine, group.name, machine.group(group.name)->schemata);
    }
  } catch (const Error& error) {
    log::error("resctrl: {}", error.what());
  }
}

}  // namespace

bool kernel_has_resctrl() {
  const std::string types = read_attribute("/proc/filesystems");
  return contains(split(types, "\t\n"), "resctrl");
}

std::optional<Mount> find_mount() {
  const std::string mounts = read_attribute("/proc/self/mounts");
  for (const std::string_view line : lines_of(mounts)) {
    const std::vector<std::string_view> words = split(line, " ");
    // A listed mount may be hidden under another file system, or be a single group bound into a
    // container.
    if (words.size() > 3 && words[2] == "resctrl" && file_exists(std::string(words[1]) + "/info"))
      return Mount{std::string(words[1]), std::string(words[3])};
  }
  return std::nullopt;
}

Mount mount_with(const Settings& settings) {
  std::vector<std::string_view> options = split(settings.mount_options, ",");
  const auto attempt = [&] {
    return mount("resctrl", kDefaultMountPoint, "resctrl", 0, join(options, ",").c_str());
  };
  int result = attempt();
  // AMD has no such mode, and needs none.
  if (result < 0 && errno == EINVAL && !settings.are_options_slurms &&
      std::erase(options, "mba_MBps") > 0)
    result = attempt();
  const int code = errno;
  if (result == 0) return {kDefaultMountPoint, join(options, ",")};
  throw SystemError(code, "cannot mount resctrl",
                    options.empty() ? "" : "with " + excerpt(join(options, ",")));
}

void unmount_if_unused(const Mount& mount) {
  const Machine machine = Machine::read(mount, 1);
  if (machine.groups.size() == 1 && machine.groups[0].monitors.empty()) umount(mount.path.c_str());
}

KernelLock::KernelLock(const Mount& mount) : root_(open_file(mount.path, O_RDONLY | O_DIRECTORY)) {
  for (const auto deadline = Clock::now() + 2s; flock(root_.get(), LOCK_EX | LOCK_NB) != 0;) {
    if (Clock::now() > deadline) {
      problem_ = fmt::format("{} has held the lock on {} for 2 s", holder_of(root_), mount.path);
      return;
    }
    std::this_thread::sleep_for(10ms);
  }
}

void write_schemata(const Machine& machine, const std::string& group, const Schemata& schemata) {
  const std::string path = fmt::format("{}/{}/schemata", machine.mount.path, group);
  const Fd file = open_file(path, O_WRONLY);
  Strings writes{""};
  for (const std::string& line : lines_for(schemata)) {
    if (writes.back().size() + line.size() >= kMaxWriteLength) writes.emplace_back();
    writes.back() += line + '\n';
  }
  for (const std::string& text : writes) {
    if (write(file.get(), text.data(), text.size()) < 0)
      throw Error("the kernel refuses the schemata of {}: {}", group, kernel_error(machine, errno));
  }
  const std::string wrong =
      difference(schemata, parse_schemata(read_attribute(path)), machine.tolerance());
  if (!wrong.empty())
    throw Error("the schemata of {} differ from what was written: {}", group, wrong);
}

void execute(const Plan& plan, const Machine& machine) {
  for (const std::string& name : plan.removals)
    checked(rmdir((machine.mount.path + '/' + name).c_str()), "cannot remove the group", name);
  std::vector<const PlannedGroup*> touched;
  for (const PlannedGroup& group : plan.groups) {
    if (group.action == Action::keep) continue;
    try {
      if (group.action == Action::create) create(machine, group.name);
      touched.insert(touched.begin(), &group);
      write_schemata(machine, group.name, group.schemata);
    } catch (const Error& error) {
      for (const PlannedGroup* each : touched) undo(*each, machine);
      throw Error("{}: {}", group.place, error.what());
    }
  }
}

}  // namespace steward::resctrl
