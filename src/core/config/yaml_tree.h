#pragma once

#include <map>

#include "core/config/yaml.h"

namespace steward {

struct Yaml::Node {
  enum class Kind : uint8_t { empty, scalar, list, mapping };
  struct Child {
    std::string key;
    int line;
    std::shared_ptr<const Node> node;
  };

  Kind kind = Kind::empty;
  std::string text;
  std::vector<Child> children;
  std::map<std::string, size_t, std::less<>> child_by_key;
  size_t size = 1;  ///< Values in and below this one.
};

/// Parses one YAML document within Yaml's limits.
std::shared_ptr<const Yaml::Node> parse_yaml_tree(const TextFile& file);

}  // namespace steward
