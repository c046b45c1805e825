#pragma once

#include <regex.h>

#include <memory>
#include <string>

namespace steward::health {

/// One of NHC's match strings: a glob, `/an extended regex/` or `{n[01-16],hosts}`, with `!` in
/// front for its opposite.
class Match {
 public:
  /// Throws Invalid.
  explicit Match(std::string text);

  bool operator()(const std::string& subject) const { return finds(subject) != is_negated(); }
  /// Matches the pattern, and ignores a leading `!`.
  bool finds(const std::string& subject) const;
  bool is_negated() const { return text_.starts_with('!'); }

  const std::string& text() const { return text_; }
  /// Without the `!`.
  const std::string& pattern() const { return pattern_; }

 private:
  std::string text_;
  std::string pattern_;
  std::shared_ptr<regex_t> regex_;
};

}  // namespace steward::health
