#include "slurm/lab/isolation.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "core/os/process.h"
#include "slurm/lab/users.h"

namespace steward::lab {
namespace {

constexpr std::string_view kHostName = "lab";

void map_own_ids(uid_t uid, gid_t gid) {
  write_file("/proc/self/uid_map", fmt::format("{0} {0} 1", uid));
  write_file("/proc/self/setgroups", "deny");
  write_file("/proc/self/gid_map", fmt::format("{0} {0} 1", gid));
}

void enter_namespaces(bool is_root) {
  const uid_t uid = geteuid();
  const gid_t gid = getegid();
  checked(unshare(is_root ? CLONE_NEWPID : CLONE_NEWUSER | CLONE_NEWPID), "cannot make namespaces");
  if (!is_root) map_own_ids(uid, gid);
}

void enter_mount_namespace() {
  checked(unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC),
          "cannot make namespaces");
  checked(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "cannot make mounts private");
  checked(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
          "cannot mount /proc");
}

template <class Step>
bool succeeds_in_child(const Step& step) {
  const pid_t child = checked(fork(), "cannot fork");
  if (child == 0) {
    try {
      _exit(step() ? 0 : 1);
    } catch (const Error&) {
      _exit(1);
    }
  }
  return wait_for_child(child) == 0;
}

void start_loopback() {
  const Fd control(checked(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "cannot make a socket"));
  ifreq request{};
  std::strncpy(request.ifr_name, "lo", IFNAMSIZ);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  checked(ioctl(control.get(), SIOCSIFFLAGS, &request), "cannot start the loopback interface");

  // getaddrinfo, as Slurm calls it, fails on a host whose only address is 127.0.0.1.
  const sockaddr_in second{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
  std::strncpy(request.ifr_name, "lo:1", IFNAMSIZ);
  std::memcpy(&request.ifr_addr, &second, sizeof second);
  checked(ioctl(control.get(), SIOCSIFADDR, &request), "cannot add a loopback address");
}

void mount_over(const std::string& target, const std::string& source) {
  if (file_exists(target))
    checked(mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr), "cannot mount over",
            target);
}

void replace_in_etc(const Directory& directory, const std::string& name, std::string_view content) {
  write_file(directory / ("etc/" + name), content);
  mount_over("/etc/" + name, directory / ("etc/" + name));
}

void install_users(const Directory& directory) {
  std::string passwd =
      "root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/nonexistent:/bin/false\n";
  std::string group = "root:x:0:\nnogroup:x:65534:\n";
  for (const User& user : kUsers) {
    const std::string home = directory / fmt::format("home/{}", user.name);
    make_directory(home);
    checked(chown(home.c_str(), user.id, user.id), "cannot change the owner of", home);
    // With x as the password, su would look for a shadow entry. Slurm runs su for scrontab jobs.
    passwd += fmt::format("{0}:*:{1}:{1}::{2}:/bin/bash\n", user.name, user.id, home);
    group += fmt::format("{}:x:{}:\n", user.name, user.id);
  }
  for (const auto& [name, id] : kGroups) {
    std::vector<std::string_view> members;
    for (const User& user : kUsers) {
      if (user.group == name) members.push_back(user.name);
    }
    group += fmt::format("{}:x:{}:{}\n", name, id, join(members, ","));
  }
  replace_in_etc(directory, "passwd", passwd);
  replace_in_etc(directory, "group", group);
  replace_in_etc(directory, "nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n");
  make_directory(directory / "run/empty");
  mount_over("/run/nscd", directory / "run/empty");
}

}  // namespace

bool unshare_processes() {
  const bool is_root = geteuid() == 0;
  // A container may allow only some of the steps, and they cannot be undone. So a child tries
  // first.
  const bool is_allowed = succeeds_in_child([&] {
    enter_namespaces(is_root);
    return succeeds_in_child([] {
      enter_mount_namespace();
      return true;
    });
  });
  if (is_allowed) enter_namespaces(is_root);
  return is_allowed;
}

void isolate(const Directory& directory) {
  enter_mount_namespace();
  checked(sethostname(kHostName.data(), kHostName.size()), "cannot set the host name");
  start_loopback();
  replace_in_etc(
      directory, "hosts",
      fmt::format("127.0.0.1 localhost {}\n{} {}\n", kHostName, kBackupAddress, kBackupHost));
  // A production steward.yaml must not make the lab write to the real decision log.
  mount_over("/var/log/slurm", directory / "log");
  if (geteuid() == 0) install_users(directory);
}

void unshare_mounts() {
  const uid_t uid = geteuid();
  const gid_t gid = getegid();
  checked(unshare(uid == 0 ? CLONE_NEWNS : CLONE_NEWUSER | CLONE_NEWNS), "cannot make namespaces");
  if (uid != 0) map_own_ids(uid, gid);
  checked(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "cannot make mounts private");
}

void replace_run_directory(const Strings& kept) {
  std::map<std::string, Fd> old;
  for (const std::string& path : kept) {
    if (file_exists(path)) old[path] = open_file(path, O_PATH);
  }
  checked(mount("tmpfs", "/run", "tmpfs", MS_NOSUID | MS_NODEV, "mode=755"), "cannot mount over",
          "/run");
  for (const auto& [path, directory] : old) {
    std::filesystem::create_directories(path);
    mount_over(path, fmt::format("/proc/self/fd/{}", directory.get()));
  }
}

void on_backup_host(const std::function<void()>& launch) {
  const Fd own = open_file("/proc/self/ns/uts", O_RDONLY);
  const auto go_back = [&] { checked(setns(own.get(), CLONE_NEWUTS), "cannot set the host name"); };
  checked(unshare(CLONE_NEWUTS), "cannot make namespaces");
  try {
    checked(sethostname(kBackupHost.data(), kBackupHost.size()), "cannot set the host name");
    launch();
  } catch (const Error&) {
    go_back();
    throw;
  }
  go_back();
}

void join_namespaces(pid_t init) {
  std::vector<Fd> namespaces;
  for (const char* kind : {"user", "net", "uts", "ipc", "pid", "mnt"}) {
    const std::string theirs = fmt::format("/proc/{}/ns/{}", init, kind);
    if (FileStamp::of(theirs).inode != FileStamp::of(fmt::format("/proc/self/ns/{}", kind)).inode) {
      namespaces.push_back(open_file(theirs, O_RDONLY));
    }
  }
  const Fd here(open(".", O_PATH | O_CLOEXEC));
  std::error_code ignored;
  const std::string path_here = std::filesystem::current_path(ignored);
  for (const Fd& each : namespaces) checked(setns(each.get(), 0), "cannot enter the lab");
  // Entering a mount namespace leaves us at its root.
  if (chdir(path_here.c_str()) < 0) checked(fchdir(here.get()), "cannot return to", path_here);
}

}  // namespace steward::lab
