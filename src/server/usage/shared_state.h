#pragma once

#include "core/model/tariff.h"
#include "server/access/node_directory.h"
#include "server/feed/problems.h"
#include "server/usage/report_store.h"
#include "server/usage/settings.h"

namespace steward::usage {

/// A value that one thread replaces while others use it. It is null at first.
template <class Value>
class Latest {
 public:
  void set(Value value) {
    auto next = std::make_shared<const Value>(std::move(value));
    const std::lock_guard lock(mutex_);
    value_.swap(next);
  }
  std::shared_ptr<const Value> get() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Value> value_;
};

/// What the threads of UsageService share.
struct SharedState {
  SharedState(StoreWriter& its_writer, server::NodeDirectory::Resolver resolve,
              const TimeSource& its_time)
      : writer(its_writer),
        time(its_time),
        nodes("usage", std::move(resolve), time),
        reports(writer, time) {}

  StoreWriter& writer;
  const TimeSource& time;
  server::NodeDirectory nodes;
  ReportStore reports;
  Latest<Settings> settings;
  Latest<Tariff> tariff;
  Latest<AccountTree> accounts;
};

}  // namespace steward::usage
