#pragma once

#include "core/base/text.h"
#include "node/health/result.h"

namespace steward::commands {

struct HealthReport {
  const std::string& node;
  const std::string& file;
  const health::Report& checks;
  const Strings& notes;  ///< What was done to the node.
};

std::string health_text(const HealthReport& report);
std::string health_json(const HealthReport& report);

}  // namespace steward::commands
