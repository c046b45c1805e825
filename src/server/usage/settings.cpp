#include "server/usage/settings.h"

#include "core/config/usage_section.h"

namespace steward::usage {
namespace {

using namespace std::chrono_literals;

int64_t whole_seconds(Milliseconds time) {
  return std::chrono::ceil<std::chrono::seconds>(time).count();
}

Strings condition_keys_in(const Yaml& item) {
  Strings keys;
  for (const char* part : {"when", "except"}) {
    for (const Yaml& condition : item[part].items()) {
      for (const Yaml& entry : condition.entries()) keys.push_back(entry.key());
    }
  }
  return keys;
}

Action read_action(const Yaml& item, Milliseconds interval, const ScopeReader& read_scope) {
  if (!item.is_mapping() || !item["idle"] || !item["warn_after"])
    item.fail("an action needs 'idle' and 'warn_after', as in '- {{idle: gpus, warn_after: 1h}}'");
  item.allow_only({"name", "idle", "warn_after", "cancel_after", "mode", "when", "except"});
  Action action{.name = item["name"].text_or("idle_" + item["idle"].text()),
                .idle = static_cast<Resource>(item["idle"].choice({"cpus", "gpus"})),
                .warn_after = whole_seconds(item["warn_after"].duration_or({})),
                .is_shadow = item["mode"] && item["mode"].choice({"enforce", "shadow"}) == 1,
                .covers = read_scope(item),
                .condition_keys = condition_keys_in(item)};
  // The latest report of a job can be this old, and the job may have started to work since.
  const int64_t shortest = whole_seconds(interval * AgentBatch::kSamples);
  if (action.warn_after < shortest)
    item["warn_after"].fail("'warn_after' must be at least {}s, which is six intervals", shortest);
  if (item.has("cancel_after")) {
    action.cancel_after = whole_seconds(item["cancel_after"].duration_or({}));
    if (action.cancel_after < action.warn_after + shortest)
      item["cancel_after"].fail(
          "'cancel_after' counts from when the job became idle, so it must be at least {}s more "
          "than 'warn_after'",
          shortest);
  }
  return action;
}

void require_destination(const Yaml& item, const Action& action, const notify::Settings& notify) {
  if (action.is_shadow) return;
  if (action.cancel_after && !notify.mails(notify::Topic::waste))
    item.fail(
        "a job is cancelled only after a mail to its owner, so notify.destinations needs one of "
        "type mail with the topic waste. To try the action first, add 'mode: shadow'");
  if (!notify.sends(notify::Topic::waste))
    item.fail("no warning could be sent, because none of notify.destinations has the topic waste");
}

}  // namespace

std::vector<Action> Settings::read_actions(ConfigFiles& files, const ScopeReader& read_scope) {
  const Milliseconds interval = AgentSettings::read(files).value_or(AgentSettings()).interval;
  std::vector<Action> all;
  for (const Yaml& item : kUsageSection.read(files)["actions"].items()) {
    Action action = read_action(item, interval, read_scope);
    if (std::ranges::find(all, action.name, &Action::name) != all.end())
      item.fail("another action is called {}; give this one a 'name'", excerpt(action.name));
    all.push_back(std::move(action));
  }
  return all;
}

std::optional<Settings> Settings::read(ConfigFiles& files, const ScopeReader& read_scope) {
  const std::optional<AgentSettings> agents = AgentSettings::read(files);
  if (!agents) return std::nullopt;
  const Yaml section = kUsageSection.read(files);
  const Yaml weekly = section["weekly_summary"];
  Settings settings{.interval = agents->interval,
                    .keep = section["keep"].duration_or(std::chrono::days(90)),
                    .checks_address = section["check_address"].flag_or(true),
                    .writes_jobstats_comment = section["jobstats_comment"].flag_or(false),
                    .actions = read_actions(files, read_scope),
                    .users_in_weekly_summary = weekly ? weekly.number(0, 10'000) : 0,
                    .notify = notify::Settings::read(files).value_or(notify::Settings())};
  // A series that has been removed cannot be restored, and 3m could be meant as three months.
  if (settings.keep < 24h) section["keep"].fail("'keep' must be at least a day, as in 90d");
  for (size_t index = 0; const Yaml& item : section["actions"].items())
    require_destination(item, settings.actions[index++], settings.notify);
  if (settings.users_in_weekly_summary > 0 && !settings.notify.sends(notify::Topic::waste))
    weekly.fail(
        "no summary could be sent, because none of notify.destinations has the topic waste");
  return settings;
}

}  // namespace steward::usage
