#pragma once

#include <map>
#include <memory>
#include <string>

namespace steward::http {

/// A GET that answers 200 from the stewardd that leads, and kStandingBy from one that does not.
inline constexpr const char* kLeaderPath = "/api/v1/leader";
inline constexpr unsigned kStandingBy = 421;

struct PageRequest {
  std::string path;
  std::map<std::string, std::string, std::less<>> query;

  std::string_view parameter(std::string_view name, std::string_view fallback) const {
    const auto found = query.find(name);
    return found == query.end() ? fallback : found->second;
  }
};

struct Page {
  unsigned status;
  const char* type;
  /// Shared, so that many slow readers need only one copy.
  std::shared_ptr<const std::string> body;
  std::string signature;

  static Page text(unsigned status, const std::string& line) {
    return {status, "text/plain; charset=utf-8", std::make_shared<std::string>(line + '\n')};
  }
};

}  // namespace steward::http
