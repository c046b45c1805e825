#pragma once

#include "node/resctrl/placement.h"

namespace steward::commands {

/// What `steward resctrl status` shows.
struct ResctrlStatus {
  bool is_supported = false;
  resctrl::Machine machine;  ///< Has no groups if resctrl is not mounted.
  std::map<std::string, resctrl::Schemata> ours;
  std::map<std::string, std::string> drift;
  std::vector<std::pair<resctrl::Placement, resctrl::Counters>> jobs;

  std::string text() const;
  std::string json() const;
};

}  // namespace steward::commands
