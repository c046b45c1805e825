#include "node/gate/node_config.h"

#include <unistd.h>

#include "core/base/hash.h"
#include "node/health/node_state.h"
#include "node/resctrl/machine.h"

namespace steward::node {
namespace {

using health::NodeState;

constexpr const char* kNoSettings = "{}";

NodeConfig default_config(const std::string& path) {
  ConfigFiles copy(path, {{path, kNoSettings}});
  return NodeConfig::read(copy);
}

/// Release 0.1.0 saved the bare text of steward.yaml, under a fixed name.
void convert_old_copy(const std::string& path, const std::string& name) {
  const std::string old_path = NodeState::directory() + "/last-good.yaml";
  const std::string text = NodeState::load(old_path);
  if (text.empty() || text == kNoSettings) return;
  if (!NodeState::load_last_good(name)) NodeState::save_last_good(name, {path, {{path, text}}});
  unlink(old_path.c_str());
}

bool mentions_resctrl(const std::string& path) {
  return file_exists(resctrl::default_file_for(path)) ||
         resctrl::read_attribute(path).find("resctrl") != std::string::npos;
}

/// Returns whether the section is valid.
template <class Section>
bool read_if_good(const std::string& path, Section& section) {
  try {
    ConfigFiles files(path);
    section = Section::read(files);
    return true;
  } catch (const Error&) {
    return false;
  }
}

NodeConfig good_sections_of(const std::string& path, std::string_view mistake) {
  NodeConfig config = default_config(path);
  Strings lacking;
  if (!read_if_good(path, config.health)) lacking.emplace_back("health");
  if (!read_if_good(path, config.node)) lacking.emplace_back("node");
  config.problem =
      fmt::format("{}; there is no last good file, and these sections are not in force: {}",
                  mistake, join(lacking, ", "));
  if (mentions_resctrl(path)) {
    // Ignoring the file would lift the limits, so resctrl either works or drains the node.
    config.resctrl = [path] { return ConfigFiles(path); };
  }
  return config;
}

}  // namespace

NodeConfig NodeConfig::read(ConfigFiles& files) {
  NodeConfig config{health::Settings::read(files), node::Settings::read(files)};
  const std::string& path = files.main_path();
  config.resctrl = [path, text = files.decode(path, files.contents().at(path)).text] {
    ConfigFiles again(path);
    again.supply_main(text);
    return again;
  };
  return config;
}

NodeConfig NodeConfig::in_force(const std::string& path, bool may_be_absent, bool may_save) {
  const std::string name = fmt::format("last-good-config-{:x}", stable_hash(path));
  if (may_save) convert_old_copy(path, name);
  std::optional<ConfigFiles> last_good = NodeState::load_last_good(name);
  // resctrl needs no steward.yaml if Slurm's own file is there.
  if (!last_good && !file_exists(path) &&
      (may_be_absent || file_exists(path_beside(path, "resctrl.yaml"))))
    return default_config(path);
  auto [config, error] = read_or_last_good(ConfigFiles(path), last_good, read);
  if (!config) return good_sections_of(path, error);
  if (!error.empty()) {
    config->problem = error + "; the last good file stays in force";
  } else if (may_save && last_good) {
    NodeState::save_last_good(name, *last_good);
  }
  return *std::move(config);
}

}  // namespace steward::node
