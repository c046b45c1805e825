#include "node/gate/node_config.h"

#include "core/base/hash.h"
#include "node/health/node_state.h"
#include "node/resctrl/machine.h"

namespace steward::node {
namespace {

constexpr const char* kNoSettings = "{}";

NodeConfig read_text(const std::string& path, const std::string& text) {
  ConfigFiles copy(path, {{path, text}});
  return NodeConfig::read(copy);
}

bool mentions_resctrl(const std::string& path) {
  return file_exists(path_beside(path, "resctrl.yaml")) ||
         resctrl::read_attribute(path).find("resctrl") != std::string::npos;
}

/// Returns whether it could be read.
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
  NodeConfig config = read_text(path, kNoSettings);
  Strings lacking;
  if (!read_if_good(path, config.health)) lacking.emplace_back("health");
  if (!read_if_good(path, config.node)) lacking.emplace_back("node");
  config.trouble =
      fmt::format("{}; there is no last good file, and these sections are not in force: {}",
                  mistake, join(lacking, ", "));
  if (mentions_resctrl(path)) {
    // Going without would lift the limits. So this works or drains the node.
    config.resctrl = [path] { return ConfigFiles(path); };
  }
  return config;
}

}  // namespace

NodeConfig NodeConfig::read(ConfigFiles& files) {
  NodeConfig config{health::Settings::read(files), node::Settings::read(files)};
  config.resctrl = [path = files.main_path(), text = files.contents().at(files.main_path())] {
    ConfigFiles again(path);
    again.supply_main(text);
    return again;
  };
  return config;
}

NodeConfig NodeConfig::in_force(const std::string& path, bool may_be_absent, bool may_save) {
  const std::string name = fmt::format("last-good-{:x}.yaml", stable_hash(path));
  const std::string last_good = health::NodeState::load_lasting(name);
  // Slurm's own file is enough for resctrl.
  if (last_good.empty() && !file_exists(path) &&
      (may_be_absent || file_exists(path_beside(path, "resctrl.yaml"))))
    return read_text(path, kNoSettings);
  try {
    ConfigFiles files(path);
    NodeConfig config = read(files);
    const std::string& text = files.contents().at(path);
    if (may_save && text != last_good) health::NodeState::save_lasting(name, text);
    return config;
  } catch (const Error& error) {
    try {
      if (last_good.empty()) return good_sections_of(path, error.what());
      NodeConfig config = read_text(path, last_good);
      config.trouble = fmt::format("{}; the last good file stays in force", error.what());
      return config;
    } catch (const Error&) {
      return good_sections_of(path, error.what());  // The copy is from another release.
    }
  }
}

}  // namespace steward::node
