#pragma once

#include <deque>
#include <unordered_map>

#include "base/worker.h"
#include "policy/context.h"

namespace steward::policy {

/// Users' names and groups, looked up by a thread of its own, since a directory server may hang.
class UserDirectory {
 public:
  using LookUp = std::function<User(uint32_t uid)>;
  [[gnu::cold]] static User from_system(uint32_t uid);

  explicit UserDirectory(LookUp look_up = from_system);

  /// Null if no recent answer has come within `patience` of first asking. Callers share that one
  /// wait, so a hung server does not cost it for every job.
  std::shared_ptr<const User> find(uint32_t uid, Milliseconds patience);

 private:
  struct Entry {
    std::shared_ptr<const User> user;
    Clock::time_point answered;
    Clock::time_point asked;
    bool is_pending = false;
  };

  [[gnu::cold]] Milliseconds answer_questions();

  LookUp look_up_;
  std::mutex mutex_;
  std::condition_variable answered_;
  std::unordered_map<uint32_t, Entry> entries_;
  std::deque<uint32_t> questions_;
  Worker worker_;
};

}  // namespace steward::policy
