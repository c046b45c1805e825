#pragma once

#include "core/model/tariff.h"
#include "core/os/latest.h"
#include "server/access/node_directory.h"
#include "server/feed/problems.h"
#include "server/usage/report_store.h"
#include "server/usage/settings.h"

namespace steward::usage {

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
