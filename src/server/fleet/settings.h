#pragma once

#include <set>

#include "core/config/config_files.h"
#include "server/notify/settings.h"

namespace steward::fleet {

/// An item of `fleet.validate`.
struct ValidationTest {
  std::string name;
  std::string script;
  Strings options;              ///< For sbatch.
  std::set<std::string> nodes;  ///< Empty for all.
  Milliseconds time = std::chrono::minutes(30);
  std::optional<Milliseconds> every;
  uint64_t tolerance = 20;  ///< How many percent a score may be below that of similar nodes.

  bool is_for(const std::string& node) const { return nodes.empty() || nodes.contains(node); }
};

/// So many repairs within a time.
struct RepairLimit {
  uint64_t repairs = 0;
  std::chrono::seconds within{0};
};

/// The `fleet` section of steward.yaml.
struct Settings {
  bool is_enforced = false;
  Milliseconds interval = std::chrono::seconds(30);
  uint64_t at_most = 4;
  RepairLimit breaker{10, std::chrono::hours(1)};
  RepairLimit quarantine{2, std::chrono::days(7)};
  Milliseconds reboot_timeout = std::chrono::minutes(30);
  std::vector<ValidationTest> tests;
  bool checks_address = true;
  notify::Settings notify;

  /// Nullopt if there is no such section.
  static std::optional<Settings> read(ConfigFiles& files);
  /// Null if there is none.
  const ValidationTest* test_named(std::string_view name) const;
};

}  // namespace steward::fleet
