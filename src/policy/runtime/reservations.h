#pragma once

#include "policy/engine/funds.h"

namespace steward::policy {

/// The money set aside for jobs that were let in, until a snapshot has them. Times are Unix time in
/// milliseconds. For one thread at a time.
class Reservations {
 public:
  struct Reservation {
    int64_t time;
    Strings lineage;  ///< The job's account, and those above it.
    Money amount;
    uint32_t uid = 0;
  };
  using List = std::vector<Reservation>;

  static std::string to_json(const List& list);
  static List from_json(std::string_view text);

  void add(Reservation reservation);
  /// Drops the reservations for jobs that the snapshot has.
  void adopt(std::shared_ptr<const Budget> budget, int64_t now);
  /// Replaces the reservations that are known from another controller process.
  void inherit(const std::string& process, List list, int64_t now);
  /// Whether any reservation of that process is still in force.
  bool has_any_of(const std::string& process) const { return inherited_.contains(process); }
  /// Merges the reservations before this time into one per account and user, so that the list
  /// stays short however long stewardd is down.
  void merge_before(int64_t time);

  const List& own() const { return own_; }
  const Funds& funds() const { return funds_; }

 private:
  bool is_in_snapshot(const Reservation& reservation) const;
  void count(const Reservation& reservation);
  void count_all(int64_t now);

  List own_;
  std::map<std::string, List> inherited_;
  Funds funds_;
};

}  // namespace steward::policy
