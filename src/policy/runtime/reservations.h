#pragma once

#include <deque>

#include "policy/funds.h"

namespace steward::policy {

/// The money set aside for jobs that were let in, until a snapshot has them. Times are Unix time in
/// milliseconds. For one thread at a time.
class Reservations {
 public:
  void add(int64_t time, const std::string& account, Money amount);
  /// Drops those that the snapshot has made needless.
  void adopt(std::shared_ptr<const Budget> budget);
  /// Drops those made before this time.
  void expire(int64_t time);

  const Funds& funds() const { return funds_; }

 private:
  struct Reservation {
    int64_t time;
    std::string account;
    Money amount;
  };
  void count(const Reservation& reservation, Money amount);

  std::deque<Reservation> reservations_;
  Funds funds_;
};

}  // namespace steward::policy
