#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

namespace steward::http {

/// A GET that answers 200 from the stewardd that leads, and kStandingBy from one that does not.
inline constexpr const char* kLeaderPath = "/api/v1/leader";
inline constexpr unsigned kStandingBy = 421;

struct PageRequest {
  using Fields = std::map<std::string, std::string, std::less<>>;

  std::string path;
  Fields query;
  /// The names are in lower case. The values of a repeated header are joined with commas.
  Fields headers;
  bool is_post = false;
  std::string body;
  std::optional<uint32_t> peer_uid;  ///< Only on a Unix socket.

  std::string_view parameter(std::string_view name, std::string_view fallback = "") const {
    const auto found = query.find(name);
    return found == query.end() ? fallback : found->second;
  }
  std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
  /// Empty if there is none.
  std::string_view bearer_token() const {
    constexpr std::string_view kScheme = "Bearer ";
    const std::string_view value = header("authorization");
    return value.starts_with(kScheme) ? value.substr(kScheme.size()) : std::string_view();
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
  static Page json(std::string text, unsigned status = 200) {
    return {status, "application/json", std::make_shared<std::string>(std::move(text))};
  }
  static Page only_get() { return text(405, "This path accepts only GET and HEAD"); }
};

}  // namespace steward::http
