#include "policy/engine/policy.h"

#include <utility>
#include "core/config/section.h"
#include "policy/engine/script.h"

namespace steward::policy {
namespace {

constexpr std::string_view kCommonKeys = "use name when except mode message on_error";
constexpr size_t kMostErrorsShown = 20;

const RuleType& type_of(const Yaml& settings) {
  if (!settings.has("use")) settings.fail("this rule lacks 'use', as in '- use: require_account'");
  std::vector<std::string_view> names;
  for (const RuleType* type : rule_types()) names.push_back(type->name);
  return *rule_types()[settings["use"].choice(names)];
}

/// Logs and counts go by name, so each rule has its own: the second `x` is `x-2`.
std::string name_for(const Yaml& settings, const RuleType& type,
                     const std::vector<ConfiguredRule>& earlier) {
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::find(earlier, name, &ConfiguredRule::name) != earlier.end();
  };
  const Yaml given = settings["name"];
  std::string name = given.text_or(type.name);
  if (given && is_taken(name)) given.fail("another rule is named '{}' already", printable(name));
  if (name.size() > 100 || printable(name) != name || name.find('/') != std::string::npos)
    given.fail("a name is one line of at most 100 characters, with no '/'");
  for (int number = 2; is_taken(name); ++number) name = fmt::format("{}-{}", type.name, number);
  return name;
}

Strings step_names(const ConfiguredRule& configured) {
  const Script* script = configured.rule->as_script();
  if (script == nullptr) return {configured.name};
  Strings names;
  for (const std::string& part : script->parts()) {
    std::string name = part.empty() ? configured.name : configured.name + '/' + part;
    if (contains(names, name)) throw Error("two modules are named '{}'", part);
    names.push_back(std::move(name));
  }
  return names;
}

ConfiguredRule configure(const Yaml& settings, ConfigFiles& files,
                         const std::vector<ConfiguredRule>& earlier) {
  const RuleType& type = type_of(settings);
  const std::string keys = fmt::format("{} {}", kCommonKeys, type.keys);
  settings.allow_only(split(keys, " "));
  if (type.at_most_once &&
      std::ranges::find(earlier, &type, &ConfiguredRule::type) != earlier.end()) {
    settings.fail("there can be only one '{}' rule", type.name);
  }
  const Yaml mode = settings["mode"];
  const Yaml on_error = settings["on_error"];
  ConfiguredRule configured{
      .type = &type,
      .name = name_for(settings, type, earlier),
      .scope = Scope(settings),
      .mode = mode ? static_cast<Mode>(mode.choice({kModeNames.begin(), kModeNames.end()}))
                   : Mode::enforce,
      .message = std::string(trim(settings["message"].text_or(""))),
      .accepts_on_error = on_error && on_error.choice({"reject", "accept"}) == 1,
      .rule = type.make(settings, files),
  };
  configured.step_names = step_names(configured);
  return configured;
}

/// A file whose last line is `policy:` or `rules:` has been cut short, as by a full disk.
void refuse_truncated(const Yaml& parent, std::string_view key, const ConfigFiles& files) {
  if (!parent.has(key) || parent[key] || files.was_accepted()) return;
  const std::string_view text = files.contents().at(files.main_path());
  const size_t last_line = lines_of(text.substr(0, text.find_last_not_of(" \t\r\n-") + 1)).size();
  if (std::cmp_equal(parent[key].line(), last_line))
    parent[key].fail(
        "the file ends after '{}:'. To have no rules, write 'rules: []' under 'policy:'", key);
}

}  // namespace

/// Loading the policy runs the site's Lua, so only the commands that need it do so.
const Section kPolicySection("policy", {"rules", "log", "stats"}, nullptr);

Policy Policy::load(ConfigFiles& files) {
  const Yaml section = kPolicySection.read(files);
  refuse_truncated(files.main(), "policy", files);
  refuse_truncated(section, "rules", files);
  const Yaml rules = section["rules"];
  if (rules && !rules.is_list()) rules.fail("'rules' is a list: begin each rule with '- use:'");
  if (rules.items().size() > kMostRules) rules.fail("more than the limit of {} rules", kMostRules);

  Policy policy{.log_path = files.path_if_any(section["log"]),
                .stats_path = files.path_if_any(section["stats"])};
  Strings errors;
  for (const Yaml& settings : rules.items()) {
    try {
      policy.rules.push_back(configure(settings, files, policy.rules));
    } catch (const Error& error) {
      errors.emplace_back(error.what());
      if (errors.size() == kMostErrorsShown) break;
    }
  }
  if (!errors.empty()) throw Error("{}", join(errors, "\n"));

  for (const ConfiguredRule& configured : policy.rules) {
    configured.scope.declare(policy.needs);
    configured.rule->declare(policy.needs);
    policy.enforces_sizes |=
        std::exchange(policy.needs.sizes, false) && configured.mode == Mode::enforce;
    policy.step_count += configured.step_names.size();
  }
  return policy;
}

bool Policy::affects_jobs() const {
  return std::ranges::any_of(rules,
                             [](const ConfiguredRule& rule) { return rule.mode != Mode::shadow; });
}

}  // namespace steward::policy
