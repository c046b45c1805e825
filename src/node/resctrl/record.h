#pragma once

#include "core/os/file.h"
#include "node/resctrl/plan.h"

namespace steward::resctrl {

using Limits = std::map<std::string, Schemata>;

/// The groups that are missing or have other limits now, each with a description of the difference.
std::map<std::string, std::string> drift_from(const Limits& limits, const Machine& machine);

/// What we have done to this host's resctrl since it booted.
class Record {
 public:
  explicit Record(const std::string& state) : directory_(state + "/resctrl") {}

  /// Serialises Steward's programs while the result is open. Unlike the kernel's lock, no user can
  /// take it.
  Fd lock() const;

  /// The limits that each of our groups was last given.
  Limits limits() const;
  /// The groups that Steward created, and so may remove.
  Strings created() const;
  void note(const Plan& done) const;

  /// False if the last call had the same text.
  bool is_new_message(const std::string& text) const;

 private:
  void save(const char* name, const std::string& text) const;

  std::string directory_;
};

}  // namespace steward::resctrl
