#include "health/settings.h"

namespace steward::health {

Settings Settings::read(ConfigFiles& files) {
  const Yaml root = files.main();
  const Yaml section = root["health"];
  section.allow_only({"file", "timeout"});
  Settings settings{.is_given = root.has("health")};
  settings.file = files.resolve(section["file"].text_or(settings.file));
  settings.timeout = section["timeout"].duration_or(settings.timeout);
  if (settings.timeout >= std::chrono::minutes(1))
    section["timeout"].fail(
        "'timeout' must be under a minute. A bare number is minutes; write 10s");
  return settings;
}

}  // namespace steward::health
