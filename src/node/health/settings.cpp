#include "node/health/settings.h"
#include "core/config/section.h"

namespace steward::health {
namespace {

TrialLimit read_trial_limit(const Yaml& value) {
  const std::string text = value.text();
  const bool is_percent = text.ends_with('%');
  const auto amount = parse_number(trim(text.substr(0, text.size() - (is_percent ? 1 : 0))));
  if (!amount || (is_percent && *amount > 100))
    value.fail(
        "'trial_limit' must be a number of nodes, such as 5, or a share from 0% to 100%; found {}",
        excerpt(text));
  return {*amount, is_percent};
}

}  // namespace

const Section kHealthSection("health", {"file", "timeout", "trial_limit", "drain_limit"},
                             [](ConfigFiles& files) { Settings::read(files); });

Settings Settings::read(ConfigFiles& files) {
  const Yaml section = kHealthSection.read(files);
  Settings settings{.is_given = kHealthSection.is_in(files)};
  settings.file = files.resolve(section["file"].text_or(settings.file));
  settings.timeout = section["timeout"].duration_or(settings.timeout);
  if (settings.timeout >= std::chrono::minutes(1))
    section["timeout"].fail("'timeout' must be under a minute, such as 10s");
  if (const Yaml limit = section["trial_limit"]) settings.trial_limit = read_trial_limit(limit);
  if (const Yaml limit = section["drain_limit"]) settings.drain_limit = limit.number(0, 1000);
  return settings;
}

}  // namespace steward::health
