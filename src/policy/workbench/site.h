#pragma once

#include "core/base/calendar.h"
#include "core/config/yaml.h"
#include "core/model/account_tree.h"
#include "core/model/accounting.h"
#include "policy/engine/context.h"
#include "slurm/api/installation.h"

namespace steward::workbench {

struct Person {
  uint32_t uid = 0;
  uint32_t gid = 0;
  std::string home;
  std::shared_ptr<const policy::User> user;
};

/// The cluster and the users that a policy is tried against: the real ones, or a file's.
class Site {
 public:
  /// What `file` does not describe under `cluster` and `users` is read from the real controller.
  explicit Site(const Yaml& file);

  const slurm::ClientSettings& clients() const { return clients_; }

  bool has_described_users() const { return are_users_described_; }
  const slurm::DefaultMemory& default_memory() const { return default_memory_; }

  /// The first call asks the controller. It throws if that cannot be reached.
  void load();
  std::shared_ptr<const Cluster> cluster() const { return cluster_; }
  /// The reservations of a file start relative to `now`.
  std::shared_ptr<const std::vector<Reservation>> reservations(UnixTime now) const;
  /// The first call asks slurmdbd, and throws if that cannot be reached.
  const AccountTree& accounts();

  /// With no name: the file's first user, or whoever runs this. Throws if there is no such user.
  const Person& person(const std::string& name);
  /// Has only the users that person() has been asked for.
  const Accounting& accounting() const { return accounting_; }

 private:
  const Person& real_person(const std::string& name);

  bool is_cluster_described_;
  bool are_users_described_;
  slurm::ClientSettings clients_;
  slurm::DefaultMemory default_memory_;
  std::shared_ptr<const Cluster> cluster_;
  std::shared_ptr<const std::vector<Reservation>> reservations_;
  std::map<std::string, Person> people_;
  std::string first_user_;
  Accounting accounting_;
  std::optional<AccountTree> accounts_;
};

}  // namespace steward::workbench
