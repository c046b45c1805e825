#include "slurm/conf/slurm_conf.h"

#include <glob.h>

#include "core/base/error.h"
#include "core/os/file.h"
#include "slurm/api/host_list.h"

namespace steward::slurm {
namespace {

constexpr int kMaxIncludeDepth = 16;
constexpr size_t kMaxFiles = 10'000;
constexpr std::string_view kSpaces = " \t\r\v\f";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// A line and its continuations, without comments.
struct JoinedLine {
  std::string text;
  std::vector<size_t> offsets;  ///< Where in the file each byte of the text is.
  int number = 0;
};

std::string_view without_comment(std::string_view line) {
  size_t end = 0;
  while (end < line.size() && line[end] != '#') end += line[end] == '\\' ? 2 : 1;
  line = line.substr(0, end);
  return line.substr(0, line.find_last_not_of(kSpaces) + 1);
}

template <class Take>
void for_each_line(std::string_view bytes, const Take& take) {
  const size_t start = bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  JoinedLine joined;
  for (int number = 0; const std::string_view whole : lines_of(bytes.substr(start))) {
    ++number;
    if (joined.text.empty()) joined.number = number;
    std::string_view line = without_comment(whole);
    const bool is_continued = (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
    if (is_continued) line.remove_suffix(1);
    for (size_t i = 0; i < line.size(); ++i) {
      if (line[i] == '\\' && i + 1 < line.size()) ++i;
      joined.text += line[i];
      joined.offsets.push_back(static_cast<size_t>(&line[i] - bytes.data()));
    }
    if (!is_continued) take(std::exchange(joined, {}));
  }
  take(joined);
}

SlurmConf::Line settings_in(const JoinedLine& line, const std::string& file) {
  const std::string_view text = line.text;
  const auto skip_spaces = [&](size_t from) {
    return std::min(text.find_first_not_of(kSpaces, from), text.size());
  };
  SlurmConf::Line settings;
  for (size_t begin = skip_spaces(0); begin < text.size();) {
    const size_t equals = text.find('=', begin);
    const std::string_view key = trim(text.substr(begin, equals - begin));
    if (equals == std::string::npos || key.empty() ||
        key.find_first_of(kSpaces) != std::string::npos)
      throw Error("{}:{}: expected Key=value, found {}", file, line.number,
                  excerpt(text.substr(begin)));
    const size_t first = skip_spaces(equals + 1);
    const size_t quote =
        text.substr(first).starts_with('"') ? text.find('"', first + 1) : std::string::npos;
    const bool is_quoted = quote != std::string::npos;
    const size_t end =
        is_quoted ? quote + 1 : std::min(text.find_first_of(kSpaces, first), text.size());
    const std::string_view value =
        is_quoted ? text.substr(first + 1, quote - first - 1) : text.substr(first, end - first);
    settings.push_back({std::string(key), std::string(value), file, line.number,
                        line.offsets[begin], line.offsets[end - 1] + 1});
    begin = skip_spaces(end);
  }
  return settings;
}

/// Empty if the line is not an `Include`.
std::string included_by(std::string_view line) {
  const std::vector<std::string_view> words = split(line, kSpaces);
  return std::string(words.size() > 1 && lowercase(words[0]) == "include" ? words[1] : "");
}

bool is_node_or_partition_line(const SlurmConf::Line& line) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"NodeName", "PartitionName", "NodeSet", "DownNodes"},
      [&](std::string_view key) { return line[0].is(key); });
}

template <class Take>
void for_each_setting(const SlurmConf& conf, std::string_view key, const Take& take) {
  for (const SlurmConf::Line& line : conf.lines) {
    if (is_node_or_partition_line(line)) continue;
    for (const ConfSetting& setting : line) {
      if (setting.is(key)) take(setting);
    }
  }
}

}  // namespace

std::string ConfSetting::place() const { return fmt::format("{}:{}", file, line); }

SlurmConf SlurmConf::read(const std::string& path) {
  SlurmConf conf{.path = path};
  conf.add(path, read_file(path, kLargestFile));
  return conf;
}

void SlurmConf::add(const std::string& file, std::string bytes, int depth) {
  if (bytes.find('\0') != std::string::npos)
    throw Error("{}:1: Slurm cannot read this file; save it as UTF-8", file);
  // Skip a file that was already read. It may include itself.
  const auto [entry, is_new] = contents.emplace(file, std::move(bytes));
  if (!is_new) return;
  for_each_line(entry->second, [&](const JoinedLine& line) {
    std::string pattern = included_by(line.text);
    if (pattern.empty()) {
      if (Line settings = settings_in(line, file); !settings.empty())
        lines.push_back(std::move(settings));
      return;
    }
    if (depth == kMaxIncludeDepth || contents.size() > kMaxFiles)
      throw Error("{}:{}: too many includes; the limit is {} files and {} levels", file,
                  line.number, kMaxFiles, kMaxIncludeDepth);
    if (const size_t mark = pattern.find("%c"); mark != std::string::npos)
      pattern.replace(mark, 2, lowercase(value("ClusterName")));
    pattern = path_beside(path, pattern);
    const bool is_pattern = pattern.find('*') != std::string::npos;
    for (const std::string& other : is_pattern ? matching_paths(pattern) : Strings{pattern}) {
      std::string text;
      try {
        text = read_file(other, kLargestFile);
      } catch (const Error& error) {
        throw Error("{}:{}: {}", file, line.number, error.what());
      }
      add(other, std::move(text), depth + 1);
    }
  });
}

const ConfSetting* SlurmConf::find(std::string_view key) const {
  const ConfSetting* last = nullptr;
  for_each_setting(*this, key, [&](const ConfSetting& setting) { last = &setting; });
  return last;
}

Strings SlurmConf::all(std::string_view key) const {
  Strings values;
  for_each_setting(*this, key,
                   [&](const ConfSetting& setting) { values.push_back(setting.value); });
  return values;
}

std::string SlurmConf::value(std::string_view key, std::string_view fallback) const {
  const ConfSetting* setting = find(key);
  return setting == nullptr ? std::string(fallback) : setting->value;
}

Strings SlurmConf::list(std::string_view key) const {
  const std::string text = value(key);
  const std::vector<std::string_view> words = split(text, ",");
  return {words.begin(), words.end()};
}

bool SlurmConf::lists(std::string_view key, std::string_view word) const {
  return contains(split(lowercase(value(key)), ","), lowercase(word));
}

Strings SlurmConf::node_hosts() const {
  Strings hosts;
  for (const Line& line : lines) {
    if (!line[0].is("NodeName") || lowercase(line[0].value) == "default") continue;
    const auto named =
        std::ranges::find_if(line, [](const ConfSetting& each) { return each.is("NodeHostname"); });
    const ConfSetting& names = named == line.end() ? line[0] : *named;
    try {
      for (std::string& host : expand_hosts(names.value)) hosts.push_back(std::move(host));
    } catch (const Error& error) {
      throw Error("{}: {}", names.place(), error.what());
    }
  }
  return hosts;
}

Strings matching_paths(const std::string& pattern) {
  glob_t found{};
  Strings paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

}  // namespace steward::slurm
