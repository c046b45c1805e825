#pragma once

#include "server/client/rejections.h"

// What `steward why` needs of the lines of the decision log.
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

/// In milliseconds. Nullopt if the first line is damaged.
std::optional<int64_t> time_of_first_line(std::string_view lines);

}  // namespace steward::decisions
