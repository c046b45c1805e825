#pragma once

#include "node/resctrl/schemata.h"

// A node's resctrl resources and groups, as plain values.
namespace steward::resctrl {

enum class Unit : uint8_t { ways, percent, eighths_of_gb, mebibytes };

struct Resource {
  std::string name;
  Unit unit = Unit::ways;
  std::vector<uint64_t> domains;
  uint64_t full = 0;   ///< The value that means no limit.
  uint64_t least = 0;  ///< Ways, or bandwidth.
  uint64_t step = 1;
  bool allows_gaps = false;
};

struct Group {
  std::string name;  ///< Empty for the root.
  Schemata schemata;
  std::string mode;
  Strings monitors;
};

struct Mount {
  std::string path;
  std::string options;
};

struct Machine {
  Mount mount;
  std::vector<Resource> resources;  ///< Empty if the node can only monitor.
  std::vector<Group> groups;        ///< The root comes first.
  uint64_t closids = 0;
  uint64_t rmids = 0;  ///< 0 if the node cannot monitor.
  uint64_t sockets = 1;

  static Machine read(const Mount& mount, uint64_t sockets);

  const Resource* resource(std::string_view name) const;
  const Group* group(std::string_view name) const;
  /// How much a bandwidth that is read back may differ from the written value.
  uint64_t tolerance() const;
};

/// The hardware's own layout, whatever slurm.conf says.
uint64_t count_sockets();
uint64_t count_cores();

/// The text of a file in /sys or /proc, trimmed; empty if it cannot be read.
std::string read_attribute(const std::string& path);

}  // namespace steward::resctrl
