#pragma once

#include <deque>
#include <mutex>

#include "server/client/bill_request.h"

// stewardd takes only small requests from callers that it has not identified yet, so a file is sent
// in parts.
namespace steward::billing {

inline constexpr size_t kLargestUpload = size_t{8} << 20;

/// Copies of `request` that each have a part of the text.
std::vector<Request> with_parts_of(const Request& request, std::string_view text);

/// The files that are being received. Any thread may call it.
class Uploads {
 public:
  /// Returns the whole text with the last part. Any part may come twice.
  std::optional<std::string> add_part(const Request& request);

 private:
  struct Upload {
    std::string id;
    std::string text;
  };
  std::mutex mutex_;
  std::deque<Upload> latest_;
};

}  // namespace steward::billing
