// Runs the site's own Lua: the modules in `directory`, or a whole job_submit.lua in `file`, within
// `timeout` and `memory`.
#include "policy/lua/field_check.h"
#include "policy/lua/runner.h"

namespace steward::policy {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kSuffix = ".lua";
constexpr size_t kMostModules = 1000;

/// `ls` sorts by the locale, so a dispatcher that used it may have had another order.
void warn_of_locale_order(const Strings& names, ConfigFiles& files) {
  const auto by_letters = [](const std::string& a, const std::string& b) {
    return lowercase(join(split(a, "_-. "), "")) < lowercase(join(split(b, "_-. "), ""));
  };
  const auto later = std::ranges::is_sorted_until(names, by_letters);
  if (later == names.end()) return;
  files.warn(fmt::format("{} runs before {}: modules go in byte order, as with LC_ALL=C ls",
                         printable(*(later - 1)), printable(*later)));
}

void find_modules(const Yaml& key, ConfigFiles& files, lua::Settings& settings) {
  settings.directory = files.resolve(key.text());
  while (settings.directory.size() > 1 && settings.directory.ends_with('/'))
    settings.directory.pop_back();
  Strings names = files.list(key);
  std::erase_if(names, [](const std::string& name) {
    return name.starts_with('.') || !name.ends_with(kSuffix);
  });
  if (names.size() > kMostModules) key.fail("more than the limit of {} modules", kMostModules);
  if (names.empty()) files.warn(fmt::format("there is no *.lua in {}", settings.directory));
  warn_of_locale_order(names, files);
  for (const std::string& name : names) {
    settings.modules.push_back(
        {name.substr(0, name.size() - kSuffix.size()), settings.directory + '/' + name});
  }
}

lua::Settings read_settings(const Yaml& rule, ConfigFiles& files) {
  if (static_cast<bool>(rule["directory"]) == static_cast<bool>(rule["file"]))
    rule.fail("a lua rule takes either 'directory' or 'file', as in 'file: job_submit.lua'");
  lua::Settings settings{
      .timeout = rule["timeout"].duration_or(500ms),
      .memory = rule["memory"].size_or(uint64_t{256} << 20),
      .accepts_nil = rule["on_nil"] && rule["on_nil"].choice({"error", "accept"}) == 1,
      .keeps_edits_on_error =
          rule["edits_on_error"] && rule["edits_on_error"].choice({"drop", "keep"}) == 1,
  };
  // By default one user can make a module hold the controller for a fortieth of the time at most.
  settings.suspend_for =
      rule["suspend_for"].duration_or(settings.timeout * 40 * lua::Suspension::kFailuresPerUser);
  if (settings.timeout > 30s) rule["timeout"].fail("'timeout' must be at most 30s");
  if (settings.memory < (1U << 20)) rule["memory"].fail("'memory' must be at least 1M");

  const Yaml key = rule[rule["file"] ? "file" : "directory"];
  if (rule["file"]) {
    settings.modules.push_back({.path = files.resolve(key.text())});
  } else {
    find_modules(key, files, settings);
  }
  for (const lua::Module& module : settings.modules) {
    files.read_bytes(key, module.path, lua::Settings::kLargestFile);
    files.watch_timestamp(module.path);  // Sites touch a script to make it read its data again.
  }
  return settings;
}

class Lua final : public Script {
 public:
  Lua(const Yaml& rule, ConfigFiles& files) : runner_(read_settings(rule, files), files) {
    for (size_t i = 0; const lua::Module& module : runner_.settings().modules) {
      parts_.push_back(printable(module.name));
      const auto [has_submit, has_modify] = runner_.functions()[i++];
      if (module.name.empty() && !has_submit && !has_modify)
        rule["file"].fail("{} has neither slurm_job_submit nor slurm_job_modify", module.path);
      if (!has_submit) files.warn(module.path + " has no slurm_job_submit, so new jobs skip it");
      if (!has_modify) files.warn(module.path + " has no slurm_job_modify, so updates skip it");
    }
    for (const auto& [path, code] : runner_.sources()) {
      for (std::string& finding : lua::unknown_fields(path, code)) files.warn(std::move(finding));
    }
  }

  const Strings& parts() const override { return parts_; }

  void run(const ScriptInput& input, std::span<Step> steps) const override {
    runner_.run(input, steps);
  }

 private:
  mutable lua::Runner runner_;
  Strings parts_;
};

}  // namespace

extern const RuleType kLua{
    .name = "lua",
    .keys = "directory file timeout memory suspend_for on_nil edits_on_error",
    .make = make_rule<Lua>,
    .places_jobs = true};

}  // namespace steward::policy
