#pragma once

#include <span>

#include "core/base/text.h"

namespace steward::workbench {

struct CaseResult {
  std::string name;
  int line = 0;
  double seconds = 0;
  bool could_run = true;
  Strings differences;  ///< None if it passed.
  std::string details;
};

/// The XML that CI services read.
std::string junit_report(const std::string& file, std::span<const CaseResult> results);

}  // namespace steward::workbench
