#include "node/resctrl/schemata_reader.h"

#include <set>

#include "node/resctrl/schemata.h"

namespace steward::resctrl {
namespace {

constexpr size_t kMaxLimits = 10'000;

/// YAML knows only where a block of text begins.
class LineFinder {
 public:
  LineFinder(const Yaml& key, const TextFile& file)
      : file_(file), lines_(lines_of(file.text)), line_(static_cast<size_t>(key.line())) {}

  std::string place_of(std::string_view text) {
    for (size_t line = line_; line <= lines_.size(); ++line) {
      if (lines_[line - 1].find(text) == std::string_view::npos) continue;
      line_ = line;
      break;
    }
    return fmt::format("{}:{}", file_.path, line_);
  }

 private:
  const TextFile& file_;
  std::vector<std::string_view> lines_;
  size_t line_;
};

RawLimit read_limit(const std::string& place, std::string_view resource, std::string_view pair,
                    bool allows_all) {
  const size_t equals = pair.find('=');
  const std::string_view domain = trim(pair.substr(0, equals));
  const bool is_all = domain == "all" || domain == "*";
  if (equals == std::string_view::npos || (!is_all && !parse_number(domain)))
    throw Error("{}: expected DOMAIN=VALUE, as in MB:0=30;1=30, found {}", place, excerpt(pair));
  if (is_all && !allows_all)
    throw Error("{}: Slurm's file must name each domain; steward.yaml takes 'all'", place);
  const std::string_view text = trim(pair.substr(equals + 1));
  const auto value = parse_value(resource, text);
  if (!value)
    throw Error("{}: {} needs {}, found {}{}", place, resource,
                is_cache(resource) ? "a hexadecimal mask" : "a whole number", excerpt(text),
                text.ends_with('%') || text.ends_with("/s")
                    ? "; units are for 'cache' and 'bandwidth' in steward.yaml"
                    : "");
  return {place, std::string(resource), parse_number(domain), *value};
}

std::vector<RawLimit> read_line(const std::string& place, std::string_view line, bool allows_all) {
  const size_t colon = line.find(':');
  const std::string_view resource = trim(line.substr(0, colon));
  const auto is_of_a_name = [](char letter) {
    return (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') || letter == '_';
  };
  std::vector<RawLimit> limits;
  if (colon != std::string_view::npos && !resource.empty() &&
      std::ranges::all_of(resource, is_of_a_name)) {
    for (const std::string_view pair : split(line.substr(colon + 1), ";"))
      limits.push_back(read_limit(place, resource, pair, allows_all));
  }
  if (limits.empty())
    throw Error("{}: expected a line such as MB:0=30;1=30 or L3:0=ff, found {}", place,
                excerpt(line));
  return limits;
}

}  // namespace

std::string place_of(const Yaml& key, const TextFile& file) {
  return fmt::format("{}:{}", file.path, key.line());
}

std::vector<RawLimit> read_schemata(const Yaml& key, const TextFile& file, bool allows_all) {
  const std::string text = key.text();
  LineFinder finder(key, file);
  std::vector<RawLimit> limits;
  std::set<std::pair<std::string, std::optional<uint64_t>>> seen;
  for (const std::string_view whole : lines_of(text)) {
    const std::string_view line = trim(whole.substr(0, whole.find('#')));
    if (line.empty()) continue;
    for (RawLimit& limit : read_line(finder.place_of(line), line, allows_all)) {
      if (!seen.emplace(limit.resource, limit.domain).second)
        throw Error("{}: {} has the domain {} twice", limit.place, limit.resource,
                    limit.domain ? std::to_string(*limit.domain) : "all");
      if (seen.size() > kMaxLimits) key.fail("this is over the limit of {} values", kMaxLimits);
      limits.push_back(std::move(limit));
    }
  }
  if (limits.empty()) key.fail("'schemata' needs a line such as MB:0=30;1=30");
  return limits;
}

}  // namespace steward::resctrl
