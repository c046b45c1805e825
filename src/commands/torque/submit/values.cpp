#include "commands/torque/submit/values.h"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <ctime>
#include <filesystem>

#include "core/base/size.h"
#include "core/cli/options.h"
#include "core/config/config_files.h"
#include "core/model/job_id.h"
#include "core/os/host.h"

namespace steward::torque {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool is_digits(std::string_view text) { return text.find_first_not_of("0123456789") == kNone; }

/// Nullopt if there is no such day.
std::optional<UnixTime> time_of(std::tm fields) {
  const int day = fields.tm_mday;
  fields.tm_isdst = -1;
  const UnixTime time = std::mktime(&fields);
  return fields.tm_mday == day ? std::optional(time) : std::nullopt;
}

/// `pairs` are minute, hour, day, month, year and century, as far as they were given.
std::optional<UnixTime> next_time(const std::vector<int>& pairs, int second, UnixTime now) {
  const auto seconds = static_cast<time_t>(now);
  std::tm fields{};
  localtime_r(&seconds, &fields);
  fields.tm_sec = second;
  fields.tm_min = pairs[0];
  fields.tm_hour = pairs[1];
  if (pairs.size() > 2) fields.tm_mday = pairs[2];
  if (pairs.size() > 3) fields.tm_mon = pairs[3] - 1;
  if (pairs.size() > 4) fields.tm_year = (pairs.size() > 5 ? pairs[5] : 20) * 100 + pairs[4] - 1900;
  if (second > 59 || fields.tm_min > 59 || fields.tm_hour > 23 || fields.tm_mon < 0 ||
      fields.tm_mon > 11)
    return std::nullopt;
  if (pairs.size() > 4) return time_of(fields);
  if (pairs.size() == 2) {
    fields.tm_isdst = -1;
    if (std::tm today = fields; std::mktime(&today) < now) ++fields.tm_mday;
    return std::mktime(&fields);
  }
  // It may be eight years to the next 29th of February.
  for (int tries = 0; tries <= 8; ++tries, ++(pairs.size() == 3 ? fields.tm_mon : fields.tm_year)) {
    if (const auto time = time_of(fields); time >= now) return time;
  }
  return std::nullopt;
}

std::string value_of_variable(const std::string& name, bool is_array) {
  if (name == "PBS_JOBID") return is_array ? "%A_%a" : "%j";
  if (name == "PBS_JOBNAME") return "%x";
  if (name == "PBS_ARRAYID" || name == "PBS_ARRAY_INDEX") return "%a";
  if (name == "PBS_O_WORKDIR") return std::filesystem::current_path();
  if (name == "PBS_O_HOST" || name == "HOSTNAME") return host_name();
  // PBS_O_HOME and the like are qsub's own variables.
  return environment_or(name.c_str() + (name.starts_with("PBS_O_") ? 6 : 0), "");
}

/// A list of tasks has commas and colons of its own.
std::vector<std::string_view> fields_outside_brackets(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  size_t start = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '[') at = std::min(text.find(']', at), text.size() - 1);
    if (text[at] != separator) continue;
    fields.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  fields.push_back(text.substr(start));
  return fields;
}

/// Slurm accepts no task ranges in a dependency. Text that is not a job id is passed on unchanged.
std::string each_task_of(std::string_view job) {
  const auto id = JobId::parse(job);
  if (!id || id->tasks.empty()) return id ? id->text() : std::string(job);
  Strings tasks;
  for (const uint32_t task : id->tasks.indices())
    tasks.push_back(fmt::format("{}_{}", id->number, task));
  return join(tasks, ":");
}

/// Slurm's `%a` and `%j` may have a width, as in `%4a`.
bool differs_by_task(std::string_view pattern) {
  for (size_t at = 0; (at = pattern.find('%', at)) != kNone; ++at) {
    at = pattern.find_first_not_of("0123456789", at + 1);
    if (at == kNone) return false;
    if (pattern[at] == 'a' || pattern[at] == 'j' || pattern[at] == 'J') return true;
  }
  return false;
}

/// Slurm writes the file from the job's node, so the host in `host:path` has no use.
std::string without_host(std::string_view path) {
  const size_t colon = path.find(':');
  if (colon == kNone || colon == 0 || path.find('/') < colon) return std::string(path);
  const std::string host = expanded_path(path.substr(0, colon), false);
  std::string rest(path.substr(colon + 1));
  const std::string expanded = expanded_path(rest, false);
  if (expanded.starts_with('/') || rest.empty()) return rest;
  const bool is_host_name = std::ranges::all_of(host, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-';
  });
  // As in `run-12:30.log`.
  const bool is_time_of_day = is_digits(path.substr(colon - 1, 1)) && is_digits(rest.substr(0, 2));
  // After a host, a relative path starts in the home directory.
  return is_host_name && !is_time_of_day ? "~/" + rest : std::string(path);
}

}  // namespace

std::string unsupported(std::string_view request) {
  return fmt::format("Slurm has no equivalent of {}, so it is ignored", request);
}

bool read_yes_or_no(std::string_view option, std::string_view text) {
  constexpr std::array<std::string_view, 6> kWords{"y", "yes", "true", "n", "no", "false"};
  const auto* word = std::ranges::find(kWords, lowercase(text));
  if (word == kWords.end()) throw UsageError("{} takes y or n, not {}", option, excerpt(text));
  return word - kWords.begin() < 3;
}

uint64_t read_count(std::string_view what, std::string_view text, uint64_t least) {
  constexpr uint64_t kMax = 10'000'000;
  const auto count = parse_number(text);
  if (!count || *count < least || *count > kMax)
    throw UsageError("{} takes a number from {} to {}, not {}", what, least, kMax, excerpt(text));
  return *count;
}

int read_signed(std::string_view what, std::string_view text, int least, int most) {
  int number = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (text.starts_with('+') ? 1 : 0), text.end(), number);
  if (error != std::errc() || end != text.end() || number < least || number > most)
    throw UsageError("{} takes a number from {} to {}, not {}", what, least, most, excerpt(text));
  return number;
}

uint64_t read_minutes(std::string_view text) {
  const size_t dot = std::min(text.find('.'), text.size());
  const std::string_view whole = text.substr(0, dot);
  const std::string_view fraction = text.substr(std::min(dot + 1, text.size()));
  const std::vector<std::string_view> parts = split(whole, ":");
  // A lone 1.5 is more likely meant as hours than as seconds.
  bool is_valid = parts.size() <= 4 && join(parts, ":") == whole && is_digits(fraction) &&
                  (dot == text.size() || parts.size() > 1);
  uint64_t seconds = 0;
  for (size_t index = 0; is_valid && index < parts.size(); ++index) {
    is_valid = parts[index].size() <= 9 && is_digits(parts[index]);
    seconds = seconds * (parts.size() == 4 && index == 1 ? 24 : 60) +
              parse_number(parts[index]).value_or(0);
  }
  // In Slurm, a time of 0 means no limit.
  if (!is_valid || seconds == 0 || seconds >= uint64_t{1} << 31)
    throw UsageError("Invalid time limit specified ({}); the format is [[[DD:]HH:]MM:]SS",
                     truncate(text, 60));
  return (seconds + 59) / 60;
}

uint64_t read_mebibytes(std::string_view text) {
  std::string size = lowercase(text);
  const bool is_in_words = size.ends_with('w');
  if (is_in_words) size.back() = 'b';
  const double mebibytes = parse_size(size, 'B').value_or(-1) * (is_in_words ? 8 : 1) / 0x1p20;
  // Torque accepts fewer forms than parse_size: no spaces, no `gib` and no exabytes.
  if (size.find_first_not_of("0123456789.bkmgtp") != kNone || mebibytes < 0 || mebibytes > 0x1p40)
    throw UsageError("{} is not a size such as 500mb or 1.5gb", excerpt(text));
  return static_cast<uint64_t>(std::ceil(mebibytes));
}

std::string begin_text(std::string_view text, UnixTime now) {
  if (text.find_first_not_of("0123456789.") != kNone) return std::string(text);
  const size_t dot = text.find('.');
  std::string_view digits = text.substr(0, dot);
  const std::string_view second = dot == kNone ? "00" : text.substr(dot + 1);
  const auto number = [](std::string_view pair) {
    return static_cast<int>(parse_number(pair).value_or(99));
  };
  std::vector<int> pairs;
  for (; digits.size() >= 2; digits.remove_suffix(2))
    pairs.push_back(number(digits.substr(digits.size() - 2)));
  const bool has_form =
      digits.empty() && pairs.size() >= 2 && pairs.size() <= 6 && second.size() == 2;
  const auto time = has_form ? next_time(pairs, number(second), now) : std::nullopt;
  if (!time) throw UsageError("-a takes [[[[CC]YY]MM]DD]hhmm[.SS], not {}", excerpt(text));
  return time_text(*time);
}

std::string mail_types(std::string_view letters) {
  const std::string wanted = lowercase(letters);
  if (wanted.empty() || wanted.find_first_not_of("abefjnp,") != kNone)
    throw UsageError("-m takes n, or any of a, b and e; not {}", excerpt(letters));
  if (wanted.find_first_of("np") != kNone) return "NONE";
  Strings types;
  if (wanted.find('b') != kNone) types.emplace_back("BEGIN");
  if (wanted.find('e') != kNone) types.emplace_back("END");
  if (wanted.find_first_of("af") != kNone) types.emplace_back("FAIL");
  if (wanted.find('j') != kNone) types.emplace_back("ARRAY_TASKS");
  return join(types, ",");
}

std::string dependency_text(std::string_view text) {
  Strings conditions;
  for (const std::string_view condition : fields_outside_brackets(text, ',')) {
    const std::vector<std::string_view> parts = fields_outside_brackets(condition, ':');
    // This happens after `id=$(qsub ...)` has failed.
    if ((parts.size() == 1 && condition != "singleton") || contains(parts, ""))
      throw UsageError("the dependency {} lacks a job id", excerpt(condition));
    std::string kind(parts[0]);
    // Slurm uses the same dependency type for a whole array.
    if (kind.ends_with("array")) kind.resize(kind.size() - 5);
    conditions.push_back(kind == "afterstart" ? "after" : kind);
    for (const std::string_view job : std::span(parts).subspan(1))
      conditions.back() += ':' + each_task_of(job);
  }
  return join(conditions, ",");
}

std::string expanded_path(std::string_view text, bool is_array) {
  std::string path;
  if (text == "~" || text.starts_with("~/")) {
    path = environment_or("HOME", "~");
    text.remove_prefix(1);
  }
  for (size_t dollar = 0; (dollar = text.find('$')) != kNone;) {
    path += text.substr(0, dollar);
    text.remove_prefix(dollar);
    const size_t braces = text.starts_with("${") ? 1 : 0;
    size_t end = 1 + braces;
    while (end < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[end])) != 0 || text[end] == '_'))
      ++end;
    const bool is_whole = braces == 0 || text.substr(end).starts_with('}');
    const std::string value =
        is_whole
            ? value_of_variable(std::string(text.substr(1 + braces, end - 1 - braces)), is_array)
            : "";
    path += value.empty() ? text.substr(0, end) : value;
    text.remove_prefix(value.empty() ? end : end + braces);
  }
  return path.append(text);
}

std::string output_pattern(std::string_view path, char stream, bool is_array) {
  // `^array_index^` comes from PBS Pro.
  std::string pattern =
      replaced(expanded_path(without_host(path), is_array), "^array_index^", "%a");
  if (std::error_code ignored;
      std::filesystem::is_directory(pattern, ignored) && !pattern.ends_with('/'))
    pattern += '/';
  if (pattern.empty() || pattern.ends_with('/'))
    pattern += fmt::format("%x.{}%{}", stream, is_array ? 'A' : 'j');
  // Each task of an array needs its own file.
  return !is_array || differs_by_task(pattern) || pattern.starts_with("/dev/") ? pattern
                                                                               : pattern + "-%a";
}

Strings split_list(std::string_view text) {
  Strings items(1);
  for (size_t at = 0; at < text.size(); ++at) {
    std::string& item = items.back();
    const bool may_quote = (text[at] == '"' || text[at] == '\'') &&
                           (item.empty() || item.find('=') + 1 == item.size());
    const size_t close = may_quote ? text.find(text[at], at + 1) : kNone;
    if (close != kNone) {
      item += text.substr(at + 1, close - at - 1);
      at = close;
    } else if (text[at] == ',') {
      items.emplace_back();
    } else if (text[at] != ' ' || !item.empty()) {
      item += text[at];
    }
  }
  std::erase(items, "");
  return items;
}

}  // namespace steward::torque
