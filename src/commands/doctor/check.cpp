#include "commands/doctor/check.h"

#include "slurm/api/installation.h"

namespace steward::commands {

bool Host::should_run_stewardd() const {
  if (!config || (!config->billing && !config->has_metrics)) return false;
  const std::string& place = config->service.address.host;
  return config->names_address && !is_loopback(place) ? is_this_host(place)
                                                      : survey.is_first_controller;
}

std::string Host::munge_socket() const {
  return slurm::munge_socket_in(survey.conf.value("AuthInfo"));
}

bool Host::uses_munge() const {
  return survey.conf.value("AuthType", "munge").ends_with("munge") || parts.billing;
}

UnixUser Host::slurm_user() const {
  const std::optional<UnixUser> user = find_user(uid_of(survey.slurm_user()));
  if (!user) throw Error("there is no user {}, who is SlurmUser", survey.slurm_user());
  return *user;
}

void Notes::add(Grade grade, std::string message, std::string remedy) {
  if (std::ranges::count(findings, message, &Finding::message) == 0)
    findings.push_back({"", grade, std::move(message), std::move(remedy)});
}

}  // namespace steward::commands
