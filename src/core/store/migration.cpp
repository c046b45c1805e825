#include "core/store/migration.h"

#include <filesystem>
#include <span>

#include "core/base/error.h"

namespace steward {

int64_t Schema::version_of(Sqlite& file) const {
  const int64_t version = file.integer("PRAGMA user_version");
  const bool is_empty = version == 0 && file.integer("SELECT count(*) FROM sqlite_schema") == 0;
  if (!is_empty && file.integer("PRAGMA application_id") != application_id)
    throw Error("{} is a database, but not a {}", file.path(), name);
  if (version < 0 || version > std::ssize(steps)) {
    throw Error(
        "{} is a {} of version {}, from a newer Steward; this release reads up to version {}",
        file.path(), name, version, steps.size());
  }
  return version;
}

void Schema::migrate(Sqlite& file) const {
  const int64_t version = version_of(file);
  if (version == std::ssize(steps)) return;
  if (version > 0) {
    const std::string copy = fmt::format("{}.version-{}", file.path(), version);
    std::filesystem::remove(copy);  // From an attempt that failed.
    file.copy_to(copy);
  }
  file.transaction([&] {
    for (const std::string& step : std::span(steps).subspan(version)) file.run_script(step);
    file.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                application_id, steps.size()));
  });
}

}  // namespace steward
