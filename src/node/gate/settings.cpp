#include "node/gate/settings.h"

#include "core/base/hash.h"
#include "core/base/shell_words.h"
#include "core/config/bundle.h"
#include "core/config/section.h"

namespace steward::node {
namespace {

/// A program from a bundle changes on all nodes at once, so each version of it is a new setting.
std::string version_of(const std::string& program) {
  const std::string bundle = directory_of(unpacked_config_path()) + '/';
  if (!program.starts_with(bundle) || !file_exists(program)) return "";
  return fmt::format(", version {:x}", stable_hash(read_file(program, Bundle::kLargest)));
}

std::vector<Hook> read_hooks(const Yaml& list, const ConfigFiles& files) {
  constexpr std::string_view kExample = "- {run: [/usr/local/sbin/prepare, --quick], timeout: 30s}";
  std::vector<Hook> hooks;
  // `on_start: [program, argument]` is one command.
  const auto is_word = [](const Yaml& item) { return !item.is_list() && !item.is_mapping(); };
  const bool is_one =
      list.is_list() && !list.items().empty() && std::ranges::all_of(list.items(), is_word);
  for (const Yaml& entry : is_one ? std::vector{list} : list.items()) {
    if (entry.is_mapping()) entry.allow_only({"run", "timeout"});
    const Yaml words = entry.is_mapping() ? entry["run"] : entry;
    if (!words.is_list() || words.items().empty())
      entry.fail("a command must be a list of words, and is run without a shell. Example: {}",
                 kExample);
    Hook hook{.timeout = std::chrono::seconds(30)};
    if (entry.is_mapping()) hook.timeout = entry["timeout"].duration_or(hook.timeout);
    for (const Yaml& word : words.items()) hook.command.push_back(word.text_or(""));
    if (hook.command[0].find('/') != std::string::npos)
      hook.command[0] = files.resolve(hook.command[0]);
    hook.name = fmt::format("node.{}: {} (timeout {} ms)", list.key(), shell_line(hook.command),
                            hook.timeout.count());
    hook.name += version_of(hook.command[0]);
    hooks.push_back(std::move(hook));
  }
  return hooks;
}

}  // namespace

const Section kNodeSection("node",
                           {"scratch", "keep_failed", "pbs_environment", "on_start", "on_end"},
                           [](ConfigFiles& files) { Settings::read(files); });

Settings Settings::read(ConfigFiles& files) {
  const Yaml section = kNodeSection.read(files);
  Settings settings{.keep_failed = section["keep_failed"].duration_or({}),
                    .pbs_environment = section["pbs_environment"].flag_or(false),
                    .on_start = read_hooks(section["on_start"], files),
                    .on_end = read_hooks(section["on_end"], files)};
  Strings paths;
  for (const Yaml& item : section["scratch"].items()) {
    const std::string text = item.text();
    try {
      paths.push_back(
          settings.scratch.emplace_back(text).path({.id = 1, .user = "%u", .node = "%N"}));
    } catch (const Error& error) {
      item.fail("{}", error.what());
    }
    if (std::ranges::count(paths, paths.back()) > 1) item.fail("this path is listed twice");
  }
  return settings;
}

std::set<std::string> Settings::bases() const {
  std::set<std::string> all;
  for (const ScratchPattern& pattern : scratch) all.insert(pattern.base());
  return all;
}

std::string Settings::name_of(const ScratchPattern& pattern) {
  return "node.scratch: " + pattern.base();
}

Strings Settings::names() const {
  Strings all;
  for (const ScratchPattern& pattern : scratch) {
    if (!contains(all, name_of(pattern))) all.push_back(name_of(pattern));
  }
  for (const Hook& hook : on_start) all.push_back(hook.name);
  for (const Hook& hook : on_end) all.push_back(hook.name);
  return all;
}

}  // namespace steward::node
