#pragma once

#include <map>
#include <set>

#include "core/config/config_files.h"

namespace steward::policy {

/// Which Unix groups belong in which Slurm accounts, and the means to put users there. The calls
/// that take a cluster run sacctmgr: they are slow, and throw if it fails.
struct Onboarding {
  std::multimap<std::string, std::string> accounts_by_group;
  std::string sacctmgr;
  Milliseconds timeout{};

  /// Reads the settings of an auto_onboard rule.
  static Onboarding read(const Yaml& settings, ConfigFiles& files);

  /// In the order of the groups, so that the primary group's account becomes the default.
  Strings accounts_for(const Strings& groups) const;

  using Association = std::pair<std::string, std::string>;  ///< User and account.
  /// The associations of one user, or of everyone. An association that is tied to a partition
  /// counts, because adding a general one would undo an administrator's restriction.
  std::set<Association> associations(const std::string& cluster,
                                     const std::string& user = "") const;
  /// The first account becomes the default of a user who has none.
  void add(const std::string& cluster, const std::string& user, const Strings& accounts) const;
  void add(const std::string& cluster, const Association& association) const {
    add(cluster, association.first, {association.second});
  }
};

}  // namespace steward::policy
