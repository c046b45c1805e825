// Checks authentication, the daemons that should run on this host, and the controller.
#include "commands/doctor/check.h"
#include "core/os/process.h"
#include "slurm/auth/authenticator.h"

namespace steward::commands {
namespace {

/// A daemon keeps using the plugin file that it loaded at startup.
void check_loaded_plugin(pid_t controller, const SlurmSetup& setup, Findings& findings) {
  std::string maps;
  try {
    maps = read_file_or_pipe(fmt::format("/proc/{}/maps", controller), size_t{64} << 20);
  } catch (const Error&) {
    findings.skip("only root can see which plugins slurmctld has loaded");
    return;
  }
  const std::string name =
      fmt::format("/{}", setup.loads_engine_from_lua() ? "steward.so" : kSubmitPlugin);
  const bool is_loaded = maps.find(name) != std::string::npos;
  if (setup.enforces_policy() && !is_loaded) {
    findings.fault("slurmctld was started without Steward, so the policy is not enforced",
                   "systemctl restart slurmctld");
  } else if (maps.find(name + " (deleted)") != std::string::npos) {
    findings.warn("slurmctld still runs the Steward version that was installed before this one",
                  "systemctl restart slurmctld");
  }
}

void sign_and_verify(const slurm::SlurmConf& conf) {
  const auto authenticator = slurm::authenticator_for(
      conf.value("AuthType"), conf.value("AuthInfo"), lowercase(conf.value("ClusterName")));
  authenticator->verify(authenticator->sign("doctor"));
}

}  // namespace

void check_auth_slurm(const Host& host, Findings& findings) {
  if (!slurm::is_auth_slurm(host.setup.conf.value("AuthType"))) return;
  try {
    sign_and_verify(host.setup.conf);
    findings.ok("Slurm can create and verify a credential");
  } catch (const Error& error) {
    findings.fault(error.what(), "start slurmd on a node, or sackd on a login host");
  }
}

void check_munge(const Host& host, Findings& findings) {
  if (!host.uses_munge()) return;
  try {
    sign_and_verify(host.setup.conf);
    findings.ok("munge can create and verify a credential");
  } catch (const Error& error) {
    findings.fault(error.what(), "systemctl restart munge, with the cluster's key in /etc/munge");
  }
}

void check_daemons(const Host& host, Findings& findings) {
  if (host.processes.empty()) {
    findings.skip("/proc hides other users' processes; run this as root");
    return;
  }
  struct Daemon {
    std::string_view name;
    std::string_view unit;
    bool belongs_here;
  };
  const SlurmSetup& setup = host.setup;
  const bool has_agents = host.config && (host.config->usage || host.config->fleet);
  Strings running;
  // In startup order.
  for (const auto& [name, unit, belongs_here] :
       {Daemon{"munged", "munge", host.uses_munge()},
        Daemon{"slurmdbd", "slurmdbd", setup.is_accounting_host},
        Daemon{"slurmctld", "slurmctld", setup.is_controller},
        Daemon{"slurmd", "slurmd", setup.is_node},
        Daemon{"stewardd", "stewardd", host.should_run_stewardd()},
        Daemon{"steward-agent", "steward-agent", setup.is_node && has_agents}}) {
    const std::string start = fmt::format("systemctl enable --now {}", unit);
    if (host.runs(name)) {
      running.emplace_back(name);
    } else if (name == "stewardd" && belongs_here && !host.features.billing && !has_agents) {
      findings.warn("stewardd is not running, so there are no metrics and no portal", start);
    } else if (belongs_here) {
      findings.fault(fmt::format("{} should run on this host, but is not running", name), start);
    }
  }
  if (contains(running, "slurmctld") && !setup.is_controller)
    findings.warn("slurmctld runs here, but slurm.conf names other hosts for it",
                  "systemctl disable --now slurmctld, or add this host as a SlurmctldHost");
  if (!running.empty())
    findings.ok(join(running, ", ") + (running.size() == 1 ? " is running" : " are running"));
}

void check_controller(const Host& host, Findings& findings) {
  Child ping({"scontrol", "ping"});
  ping.wait_until(Clock::now() + std::chrono::seconds(15));
  if (ping.output().find(" is UP") != std::string::npos) {
    findings.ok("slurmctld answers");
  } else {
    const std::vector<std::string_view> lines = lines_of(trim(ping.output()));
    findings.fault(
        fmt::format("slurmctld does not answer{}{}", lines.empty() ? "" : ": ",
                    lines.empty() ? "" : lines[0]),
        "start slurmctld. If it is running, compare this host's munge key, clock and slurm.conf "
        "with the controller's");
  }
  // A backup loads its plugins when it starts, not when it takes over.
  if (host.runs("slurmctld") && host.setup.is_controller)
    check_loaded_plugin(host.processes.at("slurmctld"), host.setup, findings);
}

}  // namespace steward::commands
