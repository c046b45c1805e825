#pragma once

#include "core/config/service_settings.h"
#include "server/billing/settings.h"
#include "server/feed/finished_jobs.h"
#include "server/fleet/settings.h"
#include "server/metrics/settings.h"
#include "server/portal/settings.h"
#include "server/usage/settings.h"

namespace steward::server {

/// What stewardd reads of steward.yaml.
struct Configuration {
  using Handlers = std::map<std::string, std::shared_ptr<feed::FinishedJobHandler>>;

  ServiceSettings service;
  std::optional<billing::Settings> billing;
  metrics::Settings metrics;
  std::optional<notify::Settings> notify;
  std::optional<usage::Settings> usage;
  std::optional<fleet::Settings> fleet;
  portal::Settings portal;
  std::string decision_log;
  Handlers handlers;  ///< Those of the registered consumers that are switched on.
  std::string text;   ///< All of steward.yaml.

  static Configuration read(const std::string& path, const usage::ScopeReader& read_scope);

  /// Returns `next`, with the values of this one that change only with a restart. Throws if `next`
  /// cannot be used without a restart.
  Configuration reloaded_as(Configuration next) const;
};

}  // namespace steward::server
