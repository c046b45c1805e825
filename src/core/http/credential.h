#pragma once

#include <cstdint>
#include <string>

// A request travels inside a munge credential. So it cannot be changed, sent twice, or sent in
// another user's name. An empty `socket` means munged's default. Both functions throw if munged
// refuses.
namespace steward::http {

struct Signed {
  uint32_t uid;
  std::string text;
};

std::string sign(const std::string& socket, std::string_view text);
Signed verify(const std::string& socket, const std::string& credential);

}  // namespace steward::http
