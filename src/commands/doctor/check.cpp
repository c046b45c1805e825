#include "commands/doctor/check.h"

#include "slurm/api/installation.h"

namespace steward::commands {

bool Host::should_run_stewardd() const {
  if (!config || (!config->billing && !config->has_metrics)) return false;
  const std::string& place = config->service.address.host;
  return config->has_address && !is_loopback(place) ? is_this_host(place)
                                                    : setup.is_first_controller;
}

std::string Host::munge_socket() const {
  return slurm::munge_socket_in(setup.conf.value("AuthInfo"));
}

bool Host::uses_munge() const {
  return setup.conf.value("AuthType", "munge").ends_with("munge") || features.billing;
}

UnixUser Host::slurm_user() const {
  const std::optional<UnixUser> user = find_user(uid_of(setup.slurm_user()));
  if (!user) throw Error("SlurmUser is {}, but there is no such user", setup.slurm_user());
  return *user;
}

void Findings::add(Severity severity, std::string message, std::string fix) {
  if (std::ranges::count(all, message, &Finding::message) == 0)
    all.push_back({"", severity, std::move(message), std::move(fix)});
}

}  // namespace steward::commands
