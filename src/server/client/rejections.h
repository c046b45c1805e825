#pragma once

#include "core/base/text.h"

// How `steward why` asks stewardd for a user's rejected requests.
namespace steward::decisions {

struct Rejection {
  /// How many of one user's rejections stewardd keeps, and for how long.
  static constexpr int64_t kMostKept = 100;
  static constexpr int64_t kDaysKept = 30;

  int64_t time = 0;     ///< Unix time in milliseconds.
  std::string request;  ///< Such as `batch job: --partition=gpu`. Printable, as is the message.
  std::string rule;     ///< Empty if no single rule refused it.
  std::string message;  ///< May have several lines.
};

struct RejectionQuery {
  static constexpr const char* kPath = "/api/v1/rejections";

  uint32_t uid = 0;
  uint32_t count = 10;

  std::string serialized() const;
  static RejectionQuery deserialize(std::string_view text);
};

struct RejectionList {
  std::vector<Rejection> rejections;  ///< The newest is last.
  bool is_complete = true;            ///< False while stewardd still reads a large log.

  std::string serialized() const;
  static RejectionList deserialize(std::string_view text);
};

}  // namespace steward::decisions
