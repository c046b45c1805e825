#pragma once

#include <functional>
#include <memory>

#include "core/base/duration.h"
#include "policy/engine/context.h"

namespace steward::policy {

/// Users' names and groups. Other threads look them up, since a directory server may hang.
class UserDirectory {
 public:
  using LookUp = std::function<User(uint32_t uid)>;

  /// The longest waits, counted from when a user was first asked for. Callers share them, so a hung
  /// server does not cost one for every job.
  struct Waits {
    /// Well below Slurm's MessageTimeout.
    Milliseconds usually{3000};
    /// While the most recent lookup has timed out.
    Milliseconds when_hung{200};
    /// When an older answer can be used.
    Milliseconds for_renewal{5};
  };

  /// When this many look-ups hang, nobody waits at all.
  static constexpr size_t kMostThreads = 16;

  static User from_system(uint32_t uid);

  UserDirectory();
  UserDirectory(LookUp look_up, Waits waits);
  ~UserDirectory();
  UserDirectory(const UserDirectory&) = delete;
  UserDirectory& operator=(const UserDirectory&) = delete;

  /// Never null: if no answer comes in time, the user has an `error`.
  std::shared_ptr<const User> find(uint32_t uid);

  /// Takes an identity that came with a request. The database may not know this user at all.
  std::shared_ptr<const User> remember(uint32_t uid, User user);

 private:
  class State;
  std::shared_ptr<State> state_;  ///< Shared with the threads, which may outlive this object.
};

}  // namespace steward::policy
