#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace steward::torque {

/// A user's regular expression, in Perl's syntax without what takes unbounded time.
class Pattern {
 public:
  enum class Case : uint8_t { heeded, ignored };

  /// Throws a UsageError.
  explicit Pattern(const std::string& text, Case letter_case = Case::heeded);

  bool is_in(std::string_view subject) const;
  bool is_all_of(std::string_view subject) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace steward::torque
