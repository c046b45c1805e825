#include "server/daemon/loaded_copy.h"

#include "core/base/log.h"

namespace steward::server {

std::string loaded_copy_in(const std::string& state_directory) {
  return state_directory + "/loaded-by-stewardd.yaml";
}

void save_loaded_copy(const std::string& state_directory, std::string_view steward_yaml) {
  try {
    make_directory(state_directory);
    replace_file(loaded_copy_in(state_directory), steward_yaml, 0600);
  } catch (const Error& error) {
    log::info("warning: steward doctor cannot tell whether a reload is needed: {}", error.what());
  }
}

Strings changes_to_reload(const Yaml& loaded, const Yaml& current) {
  Strings changed;
  for (const char* name : {"billing", "fleet", "metrics", "notify", "portal", "usage"}) {
    // An empty section switches its feature on.
    if (loaded.has(name) != current.has(name) || !loaded[name].has_same_value_as(current[name]))
      changed.emplace_back(name);
  }
  for (const char* key : {"log", "stats"}) {
    if (!loaded["policy"][key].has_same_value_as(current["policy"][key]))
      changed.push_back(fmt::format("policy.{}", key));
  }
  return changed;
}

}  // namespace steward::server
