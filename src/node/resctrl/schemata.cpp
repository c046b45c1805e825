#include "node/resctrl/schemata.h"

#include <fmt/core.h>

#include <charconv>

namespace steward::resctrl {
namespace {

std::string value_text(std::string_view resource, uint64_t value) {
  return is_cache(resource) ? fmt::format("{:x}", value) : std::to_string(value);
}

}  // namespace

std::optional<uint64_t> parse_value(std::string_view resource, std::string_view text) {
  text = trim(text);
  if (!is_cache(resource)) return parse_number(text);
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  uint64_t mask = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), mask, 16);
  return error == std::errc() && end == text.end() ? std::optional(mask) : std::nullopt;
}

Schemata parse_schemata(std::string_view text) {
  Schemata schemata;
  for (const std::string_view line : lines_of(text)) {
    const std::vector<std::string_view> words = split(line, ":;= ");
    for (size_t i = 1; i + 1 < words.size(); i += 2) {
      const auto domain = parse_number(words[i]);
      const auto value = parse_value(words[0], words[i + 1]);
      if (domain && value) schemata[std::string(words[0])][*domain] = *value;
    }
  }
  return schemata;
}

Strings lines_for(const Schemata& schemata) {
  Strings lines;
  for (const auto& [resource, domains] : schemata) {
    lines.push_back(resource + ':');
    for (const auto& [domain, value] : domains) {
      const std::string pair = fmt::format("{}={}", domain, value_text(resource, value));
      if (lines.back().size() + pair.size() + 2 > kMaxWriteLength) lines.push_back(resource + ':');
      lines.back() += lines.back().ends_with(':') ? pair : ';' + pair;
    }
  }
  return lines;
}

std::string summary_of(const Schemata& schemata) {
  Strings parts;
  for (const auto& [resource, domains] : schemata) {
    const uint64_t first = domains.begin()->second;
    const bool agree =
        std::ranges::all_of(domains, [&](const auto& each) { return each.second == first; });
    parts.push_back(agree ? fmt::format("{}:all={}", resource, value_text(resource, first))
                          : join(lines_for({{resource, domains}}), " "));
  }
  return join(parts, " ");
}

std::string difference(const Schemata& wanted, const Schemata& found, uint64_t tolerance) {
  for (const auto& [resource, limits] : wanted) {
    if (!found.contains(resource)) return fmt::format("there is no {}", resource);
    for (const auto& [domain, value] : found.at(resource)) {
      if (!limits.contains(domain)) return fmt::format("{} has a new domain {}", resource, domain);
      const uint64_t limit = limits.at(domain);
      if (std::max(limit, value) - std::min(limit, value) <= (is_cache(resource) ? 0 : tolerance))
        continue;
      return fmt::format("{} of domain {} is {} and not {}", resource, domain,
                         value_text(resource, value), value_text(resource, limit));
    }
  }
  return "";
}

}  // namespace steward::resctrl
