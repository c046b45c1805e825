#include "node/health/match.h"

#include <fnmatch.h>

#include <array>

#include "node/health/check.h"

namespace steward::health {
namespace {

bool is_between(std::string_view text, char first, char last) {
  return text.size() >= 2 && text.front() == first && text.back() == last;
}

/// `01-16`, or one number.
bool is_in_range(std::string_view digits, std::string_view range) {
  const std::string_view from = range.substr(0, range.find('-'));
  const std::string_view to = range.substr(range.find('-') + 1);
  const auto first = parse_number(from);
  const auto last = parse_number(to);
  if (!first || !last) throw Invalid("[{}] is not a range of numbers", printable(range));
  const auto number = parse_number(digits);
  if (!number || *number < std::min(*first, *last) || *number > std::max(*first, *last))
    return false;
  // Slurm pads to the width of the first number, and NHC to that of the wider.
  return digits == fmt::format("{:0{}}", *number, from.size()) ||
         digits.size() == std::max(from.size(), to.size());
}

/// Reads the whole list even after a match, so that a mistake shows on every host.
bool is_in_hosts(std::string_view host, std::string_view list) {
  bool is_found = false;
  while (!list.empty()) {
    const size_t open = std::min(list.find_first_of("[,"), list.size());
    const std::string_view prefix = list.substr(0, open);
    list.remove_prefix(open);
    if (list.starts_with('[')) {
      const size_t close = list.find(']');
      const size_t end = std::min(list.find(',', close), list.size());
      if (close == std::string_view::npos) throw Invalid("a [ is not closed");
      const std::string_view suffix = list.substr(close + 1, end - close - 1);
      if (suffix.find('[') != std::string_view::npos)
        throw Invalid("a host name may contain only one [range]");
      const bool fits = host.size() > prefix.size() + suffix.size() && host.starts_with(prefix) &&
                        host.ends_with(suffix);
      const std::string_view digits =
          fits ? host.substr(prefix.size(), host.size() - prefix.size() - suffix.size()) : "";
      for (const std::string_view range : split(list.substr(1, close - 1), ","))
        is_found |= is_in_range(digits, range);
      list.remove_prefix(end);
    } else {
      is_found |= trim(prefix) == host;
    }
    if (!list.empty()) list.remove_prefix(1);
  }
  return is_found;
}

/// regcomp copies the part before each `+` and `{N}`. Thirty `+` in a row would use all memory.
void require_few_copies(std::string_view regex) {
  constexpr uint64_t kMostParts = 5000;
  std::vector<uint64_t> parts_before_groups;
  uint64_t parts = 0;
  uint64_t repeated = 0;  // The parts that a `+` at this place would copy.
  for (size_t at = 0; at < regex.size(); ++at) {
    const char sign = regex[at];
    if (sign == '(') {
      parts_before_groups.push_back(parts);
    } else if (sign == ')' && !parts_before_groups.empty()) {
      repeated = parts - parts_before_groups.back();
      parts_before_groups.pop_back();
    } else if (sign == '+' || sign == '{') {
      const size_t end = sign == '+' ? at : std::min(regex.find('}', at), regex.size());
      uint64_t times = 2;
      for (const std::string_view bound : split(regex.substr(at, end - at), "{,"))
        times = std::clamp(parse_number(bound).value_or(0), times, kMostParts + 1);
      parts += repeated * (times - 1);
      repeated *= times;
      at = end;
    } else if (sign != '*' && sign != '?') {
      if (sign == '\\') ++at;
      if (sign == '[') at = std::min(regex.find(']', at + 2), regex.size());
      ++parts;
      repeated = 1;
    }
    if (parts > kMostParts)
      throw Invalid("{} is over the limit of {} characters, with its repetitions written out",
                    excerpt(regex), kMostParts);
  }
}

}  // namespace

Match::Match(std::string text)
    : text_(std::move(text)), pattern_(text_.substr(is_negated() ? 1 : 0)) {
  if (is_between(pattern_, '{', '}')) finds("");  // Throws for a wrong range.
  if (!is_between(pattern_, '/', '/')) return;
  auto regex = std::make_unique<regex_t>();
  const std::string inner = pattern_.substr(1, pattern_.size() - 2);
  require_few_copies(inner);
  if (const int error = regcomp(regex.get(), inner.c_str(), REG_EXTENDED | REG_NOSUB); error != 0) {
    std::array<char, 128> cause{};
    regerror(error, regex.get(), cause.data(), cause.size());
    throw Invalid("{} is not a regular expression: {}", excerpt(pattern_), cause.data());
  }
  regex_ = {regex.release(), [](regex_t* compiled) {
              regfree(compiled);
              delete compiled;
            }};
}

bool Match::finds(const std::string& subject) const {
  if (regex_) return regexec(regex_.get(), subject.c_str(), 0, nullptr, 0) == 0;
  if (is_between(pattern_, '{', '}'))
    return is_in_hosts(subject, std::string_view(pattern_).substr(1, pattern_.size() - 2));
  return fnmatch(pattern_.c_str(), subject.c_str(), FNM_EXTMATCH) == 0;
}

}  // namespace steward::health
