#pragma once

#include <mutex>

#include "core/base/error.h"
#include "core/base/time_source.h"
#include "slurm/client/client.h"

namespace steward::feed {

/// One poll of the controller, which consumers on several threads share. Each part is requested
/// when a consumer first needs it, and at most once. If the request fails, every call throws its
/// error.
class Poll {
 public:
  Poll(slurm::Client& slurm, const TimeSource& time) : slurm_(slurm), time_(time) {}

  struct TimedQueue {
    int64_t requested;  ///< Unix milliseconds, like `received`.
    slurm::Queue for_each;
    int64_t received;
  };

  const TimedQueue& queue() {
    return queue_.get(
        [&] { return TimedQueue{time_.milliseconds(), slurm_.queue(), time_.milliseconds()}; });
  }
  const Inventory& inventory() {
    return inventory_.get([&] { return slurm_.inventory(); });
  }
  const Cluster& cluster() {
    return cluster_.get([&] { return slurm_.cluster(); });
  }
  const Tariff& tariff() {
    return tariff_.get([&] { return slurm_.tariff(); });
  }
  const SchedulerStatistics& statistics() {
    return statistics_.get([&] { return slurm_.statistics(); });
  }
  const Associations& associations() {
    return associations_.get([&] { return slurm_.associations(); });
  }
  const Privacy& privacy() {
    return privacy_.get([&] { return slurm_.privacy(); });
  }
  const slurm::RightsByUid& special_rights() {
    return rights_.get([&] { return slurm_.special_rights(); });
  }
  bool has_backup_controller() {
    return has_backup_.get([&] { return slurm_.has_backup_controller(); });
  }

 private:
  template <class Value>
  class Part {
   public:
    template <class Request>
    const Value& get(const Request& request) {
      const std::lock_guard lock(mutex_);
      try {
        if (!value_ && !error_) value_ = request();
      } catch (const Error& error) {
        error_ = error.what();
      }
      if (error_) throw Error("{}", *error_);
      return *value_;
    }

   private:
    std::mutex mutex_;
    std::optional<Value> value_;
    std::optional<std::string> error_;
  };

  slurm::Client& slurm_;
  const TimeSource& time_;
  Part<TimedQueue> queue_;
  Part<Inventory> inventory_;
  Part<Cluster> cluster_;
  Part<Tariff> tariff_;
  Part<SchedulerStatistics> statistics_;
  Part<Associations> associations_;
  Part<Privacy> privacy_;
  Part<slurm::RightsByUid> rights_;
  Part<bool> has_backup_;
};

}  // namespace steward::feed
