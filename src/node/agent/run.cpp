#include "node/agent/run.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "core/base/hash.h"
#include "node/agent/agent.h"
#include "node/agent/fleet_link.h"
#include "node/agent/health_watch.h"
#include "node/gate/distributed_config.h"
#include "node/health/node_state.h"
#include "node/health/settings.h"
#include "slurm/api/installation.h"
#include "slurm/conf/slurm_conf.h"

namespace steward::agent {
namespace {

using namespace std::chrono_literals;

constexpr Milliseconds kWhileSwitchedOff = 2s;

std::string cgroup_mount_point() {
  constexpr std::string_view kUsual = "/sys/fs/cgroup";
  const std::string path = slurm::path_of_conf_file("cgroup.conf");
  return file_exists(path) ? slurm::SlurmConf::read(path).value("CgroupMountpoint", kUsual)
                           : std::string(kUsual);
}

Fd stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);
  return Fd(checked(signalfd(-1, &signals, SFD_CLOEXEC), "cannot wait for signals"));
}

/// Each job has about ten files open.
void raise_file_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

/// The parts that steward.yaml switches on.
struct Parts {
  std::optional<Agent::Options> usage;
  std::optional<FleetLink::Options> fleet;
  bool runs_checks = false;
  std::string cgroups;

  static Parts read(ConfigFiles& files, const std::string& node, const Connect& connect) {
    const health::Settings checks = health::Settings::read(files);
    Parts parts{.runs_checks = checks.is_given, .cgroups = cgroup_mount_point()};
    if (const auto settings = AgentSettings::read(files)) {
      const auto send = [stewardd = connect(files)](const std::string& batch) {
        stewardd.ask(AgentBatch::kPath, batch, 10s);
      };
      parts.usage = {node, *settings, parts.cgroups, send};
    }
    if (const auto settings = FleetAgentSettings::read(files))
      parts.fleet = {*settings, connect(files), checks.is_given || file_exists(checks.file)};
    return parts;
  }
};

/// The agent with the settings that are in force.
class ConfiguredAgent {
 public:
  ConfiguredAgent(std::string config, std::string node, Connect connect)
      : config_(std::move(config)), node_(std::move(node)), connect_(std::move(connect)) {}

  void follow_file() {
    const std::string path = config_.empty() ? node::find_node_config() : config_;
    if (const FileStamp stamp = FileStamp::of(path); std::exchange(stamp_, stamp) == stamp) return;
    const std::string copy = fmt::format("last-good-agent-{:x}", stable_hash(path));
    std::optional<ConfigFiles> last_good = health::NodeState::load_last_good(copy);
    auto [found, error] = read_or_last_good(ConfigFiles(path), last_good, [&](ConfigFiles& files) {
      return Parts::read(files, node_, connect_);
    });
    if (!error.empty())
      log::error("{}; {}", error,
                 found ? "the last good file stays in force" : "nothing is measured or checked");
    if (error.empty()) health::NodeState::save_last_good(copy, last_good.value());
    if (!found || (!error.empty() && is_configured_)) return;
    is_configured_ = true;
    replace_agent(found->usage);
    watch_health(*found);
    if (!found->usage && !found->fleet && !found->runs_checks)
      log::info("waiting, because {} has none of the sections usage, health and fleet", path);
  }

  std::optional<Agent>& agent() { return agent_; }
  Milliseconds interval() const { return interval_; }

 private:
  void replace_agent(std::optional<Agent::Options> options) {
    interval_ = options ? options->settings.interval : kWhileSwitchedOff;
    if (agent_) agent_->save();
    agent_.reset();
    if (options) {
      agent_.emplace(*std::move(options));
      log::info("measuring the jobs of node {} every {} s", node_,
                std::chrono::duration<double>(interval_).count());
    }
  }

  /// These threads may be waiting for a check or for stewardd, so they are never replaced.
  void watch_health(const Parts& parts) {
    try {
      if (parts.fleet) health::EventSpool(node_).create();
    } catch (const Error& error) {
      log::error("Xids and failed checks are not recorded: {}", error.what());
    }
    const ThisNode node{node_, config_.empty() ? "" : std::filesystem::absolute(config_),
                        parts.cgroups};
    if (!health_ && (parts.runs_checks || parts.fleet)) {
      health_.emplace(node, parts.runs_checks);
      log::info("watching the health of node {}", node_);
    }
    if (!health_) return;
    health_->set_runs_checks(parts.runs_checks);
    if (!fleet_ && parts.fleet)
      fleet_.emplace(node, [&watch = *health_](bool has_order) { watch.allow_gpus(!has_order); });
    if (fleet_) fleet_->configure(parts.fleet);
  }

  std::string config_;
  std::string node_;
  Connect connect_;
  std::optional<FileStamp> stamp_;
  Milliseconds interval_ = kWhileSwitchedOff;
  bool is_configured_ = false;
  std::optional<Agent> agent_;
  std::optional<HealthWatch> health_;
  std::optional<FleetLink> fleet_;
};

}  // namespace

void run(const std::string& config, const std::string& node, const Connect& connect) {
  const Fd signals = stop_signals();
  raise_file_limit();
  ConfiguredAgent configured(config, node, connect);
  std::optional<Agent>& agent = configured.agent();
  for (Clock::time_point due = Clock::now();;) {
    if (const Clock::time_point now = Clock::now(); now >= due) {
      configured.follow_file();
      if (agent) agent->sample();
      due = std::max(due + configured.interval(), now + configured.interval() / 2);
    }
    std::array<pollfd, 2> events{{{signals.get(), POLLIN}, {agent ? agent->socket() : -1, POLLIN}}};
    const auto delay = std::chrono::ceil<Milliseconds>(due - Clock::now());
    poll(events.data(), events.size(), static_cast<int>(std::max(delay, 0ms).count()));
    if (events[0].revents != 0) break;
    if (events[1].revents != 0) agent->answer_request();
  }
  if (agent) agent->save();
  log::info("stopped");
  _exit(0);  // A thread may be waiting for stewardd or for a GPU.
}

}  // namespace steward::agent
