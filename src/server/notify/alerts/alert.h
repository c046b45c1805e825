#pragma once

#include "core/base/time_source.h"
#include "server/notify/alerts/conditions.h"
#include "server/notify/announced.h"

namespace steward::notify {

/// Holds items back until no more come, so that they share one notice.
class Grouping {
 public:
  /// Returns all the items once none has been new for `delay`, or the oldest has waited five times
  /// as long. Until then it returns none.
  Items due(Items items, Clock::time_point now, Milliseconds delay);

 private:
  std::map<std::string, Clock::time_point> first_seen_;
};

/// Posts the notices of one topic for administrators. What is not announced yet is found again
/// after a crash, because it is still wrong.
class Alert {
 public:
  Alert(Topic topic, StoreWriter& writer, const TimeSource& time)
      : topic_(topic), writer_(writer), time_(time) {}

  /// Throws if the store fails, and may then be called again.
  void update(const Settings& settings, const Conditions& conditions);

 private:
  Topic topic_;
  StoreWriter& writer_;
  const TimeSource& time_;
  std::optional<Items> announced_;
  Grouping raised_;
  Grouping cleared_;
};

/// Tells the administrators, once and without the outbox, that the outbox cannot be written.
class OutageAlert {
 public:
  OutageAlert(std::string cluster, const TimeSource& time)
      : cluster_(std::move(cluster)), time_(time) {}

  /// An empty `error` ends the outage. This may wait for the destinations.
  void update(const Settings& settings, const std::string& error);

 private:
  std::string cluster_;
  const TimeSource& time_;
  std::optional<Clock::time_point> next_attempt_;
  std::set<std::string> told_;
};

}  // namespace steward::notify
