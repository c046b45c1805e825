#pragma once

#include "core/base/calendar.h"
#include "core/cli/table.h"

// `steward usage`. Each function returns the exit code.
namespace steward::commands {

struct UsageOptions {
  std::string by = "user";
  std::string sort = "money";
  std::string since = "7d";
  std::string user;
  std::string account;
  size_t top = 20;  ///< 0 for all.
  cli::Format format = cli::Format::text;
};

int rank_usage(const std::string& config, const UsageOptions& options);
/// Tries the `usage.actions` of `config` on past runs.
int replay_usage(const std::string& config, const UsageOptions& options);

/// Says which runs an answer has, given the times that stewardd has recorded.
std::string coverage_note(UnixTime since, UnixTime earliest, UnixTime latest);

}  // namespace steward::commands
