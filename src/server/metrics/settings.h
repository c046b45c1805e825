#pragma once

#include "core/config/address.h"
#include "core/config/config_files.h"
#include "core/model/scheduler_state.h"

namespace steward::metrics {

/// The `metrics` section of steward.yaml.
struct Settings {
  bool is_given = false;
  Milliseconds interval = std::chrono::seconds(30);
  std::vector<Address> ganglia;
  bool has_exporters_names = true;
  /// What to show although PrivateData hides it.
  Privacy revealed;
  bool reveals_job_totals = false;
  /// Money is hidden without this, even where there is no PrivateData.
  bool reveals_cost = false;
  std::string policy_statistics;  ///< Empty for the usual place.

  static Settings read(ConfigFiles& files);
};

}  // namespace steward::metrics
