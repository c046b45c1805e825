#pragma once

#include "core/model/prices.h"
#include "server/notify/settings.h"

namespace steward::billing {

struct InvoiceSettings {
  std::set<std::string> accounts;  ///< The paying accounts, if the site names them.
  size_t level = 1;                ///< How far below the root the other paying accounts are.
  std::string prefix;              ///< Empty for the cluster's name.
  std::string issuer;
  std::string note;
};

/// The `billing` section of steward.yaml.
struct Settings {
  std::string currency;
  PriceList prices;  ///< The first line matches every run.
  bool charges_lost_runs = false;
  Milliseconds interval;
  std::optional<notify::Destination> publish;
  InvoiceSettings invoices;
  notify::Settings notify;  ///< From its own section. It has no routes if there is none.

  /// Nullopt if there is no such section.
  static std::optional<Settings> read(ConfigFiles& files);
};

}  // namespace steward::billing
