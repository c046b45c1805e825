#include "commands/doctor/check.h"

#include "slurm/auth/authenticator.h"

namespace steward::commands {

bool Host::should_run_stewardd() const {
  if (!config || !config->needs_stewardd()) return false;
  const ServiceSettings& service = config->service;
  if (std::ranges::any_of(service.addresses, std::not_fn(is_loopback), &Address::host))
    return std::ranges::any_of(service.addresses, is_this_host, &Address::host);
  return setup.is_first_controller;
}

bool Host::uses_munge() const {
  const std::string type = setup.conf.value("AuthType", "munge");
  return type.ends_with("munge") || (features.billing && !slurm::is_auth_slurm(type));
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
