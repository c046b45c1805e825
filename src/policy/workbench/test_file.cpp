#include "policy/workbench/test_file.h"

#include <filesystem>

#include "core/base/shell_words.h"
#include "policy/workbench/description.h"

namespace steward::workbench {
namespace {

/// The keys of a case that `defaults` can give.
constexpr std::string_view kSettingKeys = "user work_dir env script date";

/// Adds the file and line of `value` to any error that `read` throws.
template <class Read>
auto at(const Yaml& value, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    value.fail("{}", error.what());
  }
}

Strings words_of(const Yaml& line) {
  if (line.is_list()) {
    Strings words;
    for (const Yaml& word : line.items()) words.push_back(word.text_or(""));
    return words;
  }
  const std::string text = line.text();
  return at(line, [&] { return split_words(text); });
}

/// The environment is the same on every machine, except for PATH.
Strings environment_of(const Yaml& own, const Yaml& defaults, const Person& person) {
  std::map<std::string, std::string> values{{"PATH", environment_or("PATH", "/usr/bin:/bin")},
                                            {"HOME", person.home},
                                            {"USER", person.user->name},
                                            {"LOGNAME", person.user->name}};
  for (const Yaml& variables : {defaults, own}) {
    for (const Yaml& variable : variables.entries()) values[variable.key()] = variable.text_or("");
  }
  Strings environment;
  for (const auto& [name, value] : values) environment.push_back(fmt::format("{}={}", name, value));
  return environment;
}

}  // namespace

TestFile::TestFile(std::string path, std::string_view needed)
    : path_(std::move(path)),
      root_(Yaml::parse(TextFile::decode(path_, read_file(path_, kLargest)))) {
  directory_ = std::filesystem::canonical(std::filesystem::absolute(path_).parent_path());
  if (root_.has("policy"))
    root_["policy"].fail("this is a policy, not a file of cases; name it with --config");
  root_.allow_only({"config", "cluster", "users", "defaults", "cases"});
  if (!root_[needed]) root_[needed].fail("there is nothing under '{}:'", needed);
  root_["defaults"].allow_only(split(kSettingKeys, " "));
}

std::string TestFile::config() const {
  return path_beside(path_, root_["config"].text_or("steward.yaml"));
}

std::vector<Case> TestFile::cases(Site& site) const {
  const Yaml list = root_["cases"];
  if (!list.is_list() || list.items().empty())
    list.fail("'cases' is a list of at least one: begin each case with '- run:'");
  std::vector<Case> all;
  for (const Yaml& settings : list.items()) all.push_back(read_case(settings, site));
  return all;
}

Case TestFile::read_case(const Yaml& settings, Site& site) const {
  const std::string keys = fmt::format("name run update update_by old_job other_jobs {} {}",
                                       kSettingKeys, Expectation::kKeys);
  settings.allow_only(split(keys, " "));
  if (!settings["run"]) settings.fail("this case lacks 'run', as in 'run: sbatch --wrap true'");
  const Yaml defaults = root_["defaults"];
  const auto setting = [&](std::string_view key) {
    return (settings.has(key) ? settings : defaults)[key];
  };
  const auto person = [&](const Yaml& key) {
    const std::string name = key.text_or("");
    return at(key, [&] { return site.person(name); });
  };

  const Person owner = person(setting("user"));
  Attempt attempt{
      .command = {.words = words_of(settings["run"]),
                  .environment = environment_of(settings["env"], defaults["env"], owner),
                  .directory = directory_,
                  .script = setting("script").text_or("#!/bin/sh\n")},
      .user = setting("user").text_or(""),
      .work_dir = setting("work_dir").text_or("~"),
      .update = settings.has("update") ? words_of(settings["update"]) : Strings(),
      .update_by = settings["update_by"] ? person(settings["update_by"]).user->name : "",
      .is_old_job = settings["old_job"].flag_or(false),
  };
  at(settings["run"], [&] { attempt.command.check(); });
  if (const Yaml date = setting("date")) {
    const std::string text = date.text();
    attempt.time = at(date, [&] { return read_request_time(text); });
  }
  for (const Yaml& line : settings["other_jobs"].items()) {
    Command& other = attempt.other_jobs.emplace_back(attempt.command);
    other.words = words_of(line);
    at(line, [&] { other.check(); });
  }
  for (const std::string_view key : {"update_by", "old_job"}) {
    if (settings[key] && attempt.update.empty()) settings[key].fail("'{}' needs an 'update'", key);
  }
  std::string name = printable(settings["name"].text_or(shell_line(attempt.command.words)));
  return {std::move(name), settings, std::move(attempt), Expectation(settings)};
}

}  // namespace steward::workbench
