#include "slurm/lab/private_controller.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "build_info.h"
#include "core/os/process.h"
#include "slurm/api/directories.h"
#include "slurm/capture/captured_job.h"
#include "slurm/lab/child_processes.h"
#include "slurm/lab/host.h"
#include "slurm/lab/isolation.h"
#include "slurm/lab/processes.h"

namespace steward::lab {
namespace {

// A CLOUD node is never looked up or contacted, and a partition that is DOWN starts nothing.
constexpr std::string_view kPrivateSlurmConf = R"(ClusterName={cluster}
SlurmctldHost={host}({address})
SlurmctldPort={port}
SlurmUser={user}
AuthInfo=socket={munge}
PluginDir={plugins}
JobSubmitPlugins=steward_capture
StateSaveLocation={directory}/state
SlurmctldPidFile={directory}/run/slurmctld.pid
SlurmctldLogFile=/dev/null
ProctrackType=proctrack/linuxproc
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SchedulerParameters=max_script_size=536870912
NodeName=nowhere State=CLOUD
PartitionName=nowhere Nodes=nowhere Default=YES State=DOWN
)";

constexpr std::string_view kReady = "ready";

/// A lab's directory is world-readable, so it is placed inside a private directory.
Directory make_private_directory() {
  std::string parent = environment_or("TMPDIR", "") + "/steward.XXXXXX";
  if (environment_or("TMPDIR", "").empty() || !Directory::is_valid_for_slurm(parent + "/lab") ||
      mkdtemp(parent.data()) == nullptr) {
    parent = "/tmp/steward.XXXXXX";
    checked(mkdtemp(parent.data()) == nullptr ? -1 : 0, "cannot create a directory in /tmp");
  }
  return Directory(parent + "/lab");
}

/// The socket is bound but does not listen, so slurmctld can use the port and no other process gets
/// it.
unsigned reserve_free_port(Fd& reservation) {
  reservation = Fd(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket"));
  const int yes = 1;
  sockaddr_in address{.sin_family = AF_INET};
  socklen_t size = sizeof address;
  auto* name = reinterpret_cast<sockaddr*>(&address);
  checked(setsockopt(reservation.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes),
          "cannot get a port");
  checked(bind(reservation.get(), name, size), "cannot get a port");
  checked(getsockname(reservation.get(), name, &size), "cannot get a port");
  return ntohs(address.sin_port);
}

/// Whether getaddrinfo, as Slurm calls it, accepts the address. It omits IPv4 on a host whose only
/// IPv4 address is 127.0.0.1, unless the family is AF_UNSPEC and the host has no IPv6 address.
bool resolves(const char* address, int family) {
  const addrinfo hints{.ai_flags = AI_ADDRCONFIG | AI_NUMERICHOST, .ai_family = family};
  addrinfo* found = nullptr;
  if (getaddrinfo(address, nullptr, &hints, &found) != 0) return false;
  freeaddrinfo(found);
  return true;
}

std::string read_until_closed(const Fd& channel) {
  std::string text;
  read_to_end(channel, Clock::time_point::max(), text);
  return text;
}

/// Empty if there is none.
std::string find_program(std::string_view name) {
  for (const std::string path = slurm::program_path();
       const std::string_view directory : split(path, ":")) {
    std::string program = fmt::format("{}/{}", directory, name);
    if (access(program.c_str(), X_OK) == 0) return program;
  }
  return "";
}

}  // namespace

std::string require_program(std::string_view name) {
  if (std::string program = find_program(name); !program.empty()) return program;
  std::string_view package = "slurm-client or slurm";
  if (name == "munged") package = "munge";
  if (name == "slurmctld") package = "slurmctld or slurm-slurmctld";
  throw Error(
      "{} is not installed on this machine, and Steward runs a private copy to see what a command "
      "sends. Install the package {}; no service has to run.",
      name, package);
}

PrivateController::PrivateController(const slurm::ClientSettings& settings)
    : slurmctld_(require_program("slurmctld")),
      munged_(slurm::built_for().is_at_least(23, 11) ? find_program("munged")
                                                     : require_program("munged")),
      plugins_(slurm::own_plugin_directory()),
      directory_(make_private_directory()) {
  auto [own_end, supervisor_end] = connected_sockets();
  channel_ = std::move(own_end);
  supervisor_ = checked(fork(), "cannot fork");
  if (supervisor_ != 0) return;
  channel_ = Fd();
  supervise(settings, supervisor_end);
}

PrivateController::~PrivateController() {
  channel_ = Fd();
  waitpid(supervisor_, nullptr, 0);
}

void PrivateController::await() {
  if (is_ready_) return;
  const std::string report = read_until_closed(channel_);
  is_ready_ = report == kReady;
  if (!is_ready_) throw Error("cannot start a private slurmctld: {}", report);
}

Strings PrivateController::command_for(const Strings& command, const std::string& directory) const {
  if (!munged_.empty()) return command;
  // Slurm's commands look for the socket of auth/slurm in /run, and only the supervisor has ours.
  Strings whole{"nsenter", fmt::format("--target={}", supervisor_), "--mount",
                "--preserve-credentials"};
  if (geteuid() != 0) whole.emplace_back("--user");
  whole.insert(
      whole.end(),
      {"env", "--unset=SLURM_SACK_SOCKET",
       "--chdir=" + std::filesystem::absolute(directory.empty() ? "." : directory).string()});
  whole.insert(whole.end(), command.begin(), command.end());
  return whole;
}

void PrivateController::configure(const slurm::ClientSettings& settings, unsigned port) const {
  using fmt::arg;
  const std::string slurm_plugins =
      settings.plugin_dir.empty() ? build_info::kSlurmPluginDir : settings.plugin_dir;
  std::string text = fmt::format(
      kPrivateSlurmConf, arg("cluster", settings.cluster), arg("host", short_host_name()),
      arg("port", port), arg("address", resolves("127.0.0.1", AF_UNSPEC) ? "127.0.0.1" : "::1"),
      arg("user", own_user_name()), arg("munge", directory_ / Directory::kMungeSocket),
      arg("plugins", plugins_ + ':' + slurm_plugins), arg("directory", directory_.path()));
  if (!resolves("127.0.0.1", AF_INET)) text += "CommunicationParameters=EnableIPv6\n";
  if (munged_.empty()) {
    text += "AuthType=auth/slurm\nCredType=cred/slurm\n";
    write_file(directory_ / "etc/slurm.key", random_secret(), 0600);
  }
  if (!settings.gres_types.empty()) text += fmt::format("GresTypes={}\n", settings.gres_types);
  if (!settings.cli_filters.empty())
    text += fmt::format("CliFilterPlugins={}\n", settings.cli_filters);
  // Not a link: the file's own includes are found from its directory.
  if (!settings.plugstack.empty()) text += fmt::format("PlugStackConfig={}\n", settings.plugstack);
  if (!settings.cli_filter_lua.empty())
    std::filesystem::create_symlink(settings.cli_filter_lua, directory_ / "etc/cli_filter.lua");
  write_file(slurm_conf(), text);
  write_file(capture_file(), "");
}

void PrivateController::supervise(const slurm::ClientSettings& settings, const Fd& channel) const {
  setsid();  // Ctrl-C must not interrupt the cleanup.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  for (const int signal : {SIGPIPE, SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
  std::string report(kReady);
  try {
    Fd reservation;
    const unsigned port = reserve_free_port(reservation);
    directory_.create();
    configure(settings, port);
    use_lab_environment({"SLURM_CONF=" + slurm_conf(),
                         fmt::format("{}={}", slurm::kCaptureVariable, capture_file())});
    ChildProcesses daemons(directory_);
    if (munged_.empty()) {
      unshare_mounts();
      replace_run_directory({"/run/nscd", "/run/slurm/conf"});
    } else {
      daemons.start_munged(munged_);
    }
    daemons.launch("slurmctld", {slurmctld_, "-D"});
    daemons.await("slurmctld", [&] { return is_listening(port); });
  } catch (const std::exception& error) {
    report = error.what();
  }
  send(channel.get(), report.data(), report.size(), 0);
  shutdown(channel.get(), SHUT_WR);

  read_until_closed(channel);
  kill_descendants();
  std::error_code ignored;
  std::filesystem::remove_all(directory_of(directory_.path()), ignored);
  _exit(0);
}

}  // namespace steward::lab
