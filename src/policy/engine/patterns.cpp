#include "policy/engine/patterns.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include "slurm/api/host_list.h"

namespace steward::policy {
namespace {

/// Links are not followed: that would read the disk.
std::vector<std::string_view> parts_of_path(std::string_view path) {
  std::vector<std::string_view> parts;
  for (const std::string_view part : split(path, "/")) {
    if (part == ".." && !parts.empty()) parts.pop_back();
    if (part != ".." && part != ".") parts.push_back(part);
  }
  return parts;
}

}  // namespace

bool matches_any(const Strings& patterns, const std::string& name) {
  return !name.empty() && std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const bool is_glob =
        std::ranges::any_of(pattern, [](char c) { return c == '*' || c == '?' || c == '['; });
    return pattern == name ||
           (is_glob && fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0);
  });
}

Strings lowercase_all(Strings patterns) {
  for (std::string& pattern : patterns) pattern = lowercase(pattern);
  return patterns;
}

bool Patterns::is_regex(std::string_view pattern, Style style) {
  // `/home/` is a directory.
  return pattern.starts_with("/^") || (style != Style::paths && pattern.size() > 2 &&
                                       pattern.starts_with('/') && pattern.ends_with('/'));
}

Patterns::Patterns(const Yaml& list, Style style) : style_(style) {
  for (const Yaml& item : list.items()) {
    if (is_regex(item.text(), style)) {
      add_regex(item);
    } else {
      add_glob(item);
    }
  }
  std::ranges::sort(hosts_);
}

void Patterns::add_regex(const Yaml& item) {
  const std::string text = item.text();
  if (!text.ends_with('/')) item.fail("the regular expression {} must end with '/'", excerpt(text));
  RE2::Options options;
  options.set_log_errors(false);
  options.set_case_sensitive(style_ != Style::lowercase_names);
  auto regex = std::make_shared<RE2>(text.substr(1, text.size() - 2), options);
  if (!regex->ok())
    item.fail("{} is not a regular expression: {}", excerpt(text), printable(regex->error()));
  regexes_.push_back(std::move(regex));
}

void Patterns::add_glob(const Yaml& item) {
  std::string text = item.text();
  switch (style_) {
    case Style::text:
      if (text.starts_with('^'))
        item.fail("write a regular expression between slashes, as in \"/{}/\"", printable(text));
      break;
    case Style::paths:
      if (text == "/") item.fail("'{}' takes a directory such as /home", item.key());
      text = (text.starts_with('/') ? "/" : "") + join(split(text, "/"), "/");
      break;
    case Style::hosts:
      if (text.find_first_of("*?") != std::string::npos) break;
      try {
        std::ranges::move(slurm::expand_hosts(text), std::back_inserter(hosts_));
      } catch (const Error& error) {
        item.fail("{}", error.what());
      }
      return;
    default: item.names(/*may_have_spaces=*/style_ == Style::names_with_spaces);
  }
  globs_.push_back(style_ == Style::lowercase_names ? lowercase(text) : text);
}

bool Patterns::matches_whole(const std::string& text) const {
  if (matches_any(globs_, text) || std::ranges::binary_search(hosts_, text)) return true;
  if (regexes_.empty() || text.empty()) return false;
  // In a regular expression, `.` matches neither a line break nor a byte that is not UTF-8.
  const std::string one_line = printable(text);
  return std::ranges::any_of(
      regexes_, [&](const auto& regex) { return RE2::PartialMatch(one_line, *regex); });
}

bool Patterns::matches(const std::string& text) const {
  if (style_ != Style::paths) return matches_whole(text);
  std::string path;
  return std::ranges::any_of(parts_of_path(text), [&](std::string_view part) {
    if (!path.empty() || text.starts_with('/')) path += '/';
    return matches_whole(path.append(part));
  });
}

}  // namespace steward::policy
