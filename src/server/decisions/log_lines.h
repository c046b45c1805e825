#pragma once

#include "server/client/rejections.h"

// What `steward why` and the portal need of the lines of the decision log.
namespace steward::decisions {

/// Every line starts like this, and no compressed file does.
inline constexpr std::string_view kLineStart = R"({"version":)";

struct LoggedRejection {
  uint32_t uid;  ///< The owner of a new job, or the sender of an update.
  uint64_t line_hash;
  Rejection rejection;
};

/// Parses only the lines that are rejections, and skips those that are damaged.
std::vector<LoggedRejection> rejections_in(std::string_view lines);

/// A request that a rule has rejected or changed, or would have if it were enforced.
struct RuleExample {
  std::string rule;
  bool is_rejection = false;
  int64_t time = 0;  ///< Unix time in milliseconds.
  int64_t line_hash = 0;
  uint32_t uid = 0;
  std::string mode;
  std::string request;
  std::string effect;  ///< The reason, or the changes.
};

/// A rule may change every job, so only the last few hundred such lines are parsed.
std::vector<RuleExample> examples_in(std::string_view lines);

/// In milliseconds. Nullopt if the first line is damaged.
std::optional<int64_t> time_of_first_line(std::string_view lines);

}  // namespace steward::decisions
