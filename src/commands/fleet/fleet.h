#pragma once

#include "core/cli/table.h"
#include "server/client/fleet_queries.h"

// `steward fleet`. Each function returns the exit code.
namespace steward::commands {

struct FleetOptions {
  std::string node;
  std::string since = "30d";
  std::string sort = "failures";
  size_t top = 20;  ///< 0 for all.
  bool lists_jobs = true;
  cli::Format format = cli::Format::text;

  // For `reboot`.
  std::string hosts;
  fleet::Rollout rollout;
  bool waits = true;
};

int rank_fleet(const std::string& config, const FleetOptions& options);
int show_timeline(const std::string& config, const FleetOptions& options);
int control_fleet(const std::string& config, fleet::FleetRequest::Action action,
                  const FleetOptions& options);

/// Throws if stewardd does not answer.
std::string ask_fleet(const std::string& config, const char* path, const std::string& request);

}  // namespace steward::commands
