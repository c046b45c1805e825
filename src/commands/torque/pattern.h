#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace steward::torque {

/// A user's regular expression. The syntax is Perl's, without the features that can take unbounded
/// time.
class Pattern {
 public:
  enum class Case : uint8_t { sensitive, ignored };

  /// Throws a UsageError.
  explicit Pattern(const std::string& text, Case letter_case = Case::sensitive);

  bool is_found_in(std::string_view subject) const;
  bool matches_whole(std::string_view subject) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace steward::torque
