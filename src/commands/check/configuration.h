#pragma once

#include "commands/health/health.h"
#include "commands/init/slurm_changes.h"
#include "core/config/service_settings.h"
#include "server/billing/settings.h"
#include "server/fleet/settings.h"
#include "server/usage/settings.h"

namespace steward::commands {

/// All of steward.yaml except the policy, because loading the policy runs the site's Lua.
struct Configuration {
  node::NodeConfig node;
  resctrl::Settings resctrl;
  ServiceSettings service;
  std::optional<billing::Settings> billing;
  std::optional<notify::Settings> notify;
  std::optional<usage::Settings> usage;
  std::optional<fleet::Settings> fleet;
  bool has_policy = false;
  bool has_metrics = false;

  /// Throws for an unknown section, and for a mistake in any section.
  static Configuration read(ConfigFiles& files);

  bool needs_stewardd() const { return billing || has_metrics || notify || usage || fleet; }
  Features features(ConfigFiles& files, const SlurmSetup& setup) const;
};

}  // namespace steward::commands
