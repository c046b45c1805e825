#pragma once

#include <memory>

#include "core/config/yaml.h"

namespace re2 {
class RE2;
}

namespace steward::policy {

/// Whether any of the patterns, each a whole name or a glob, matches.
bool matches_any(const Strings& patterns, const std::string& name);

/// Patterns for accounts and QOS, in which Slurm ignores case.
Strings lowercase_all(Strings patterns);

/// Names, globs and /regular expressions/ from steward.yaml, of which one has to match.
class Patterns {
 public:
  enum class Style : uint8_t {
    names,
    lowercase_names,  ///< The texts to match are in lower case.
    names_with_spaces,
    text,   ///< Any characters.
    paths,  ///< A path also matches if a directory above it does.
    hosts,  ///< Brackets hold ranges, as in `n[01-16]`.
  };

  Patterns(const Yaml& list, Style style);
  explicit Patterns(Strings words) : globs_(std::move(words)) {}

  /// An empty text matches nothing.
  bool matches(const std::string& text) const;

  static bool is_regex(std::string_view pattern, Style style = Style::names);

 private:
  void add_regex(const Yaml& item);
  void add_glob(const Yaml& item);
  bool matches_whole(const std::string& text) const;

  Style style_ = Style::names;
  Strings globs_;
  Strings hosts_;  ///< Sorted.
  std::vector<std::shared_ptr<const re2::RE2>> regexes_;
};

}  // namespace steward::policy
