#include "server/daemon/configuration.h"

#include <ranges>

#include "core/base/log.h"

namespace steward::server {

Configuration Configuration::read(const std::string& path, const usage::ScopeReader& read_scope) {
  ConfigFiles files(path);
  Configuration found{ServiceSettings::read(files),
                      billing::Settings::read(files),
                      metrics::Settings::read(files),
                      notify::Settings::read(files),
                      usage::Settings::read(files, read_scope),
                      fleet::Settings::read(files),
                      portal::Settings::read(files)};
  if (const Yaml log = files.main()["policy"]["log"])
    found.decision_log = files.resolve(log.text());
  // For billing or the agents, a site may open the port to other hosts. They must not get metrics
  // by default.
  found.metrics.is_on = found.metrics.is_given || !(found.billing || found.usage || found.fleet);
  read_password(found.metrics.token_file);
  for (const auto& [name, factory] : feed::Registration::all()) {
    if (auto handler = found.billing ? factory(files) : nullptr)
      found.handlers[name] = std::make_shared<feed::FinishedJobHandler>(std::move(handler));
  }
  found.text = files.contents().at(path);
  for (const std::string& warning : files.warnings()) log::info("warning: {}", warning);
  return found;
}

Configuration Configuration::reloaded_as(Configuration next) const {
  if (next.usage.has_value() != usage.has_value())
    throw Error("usage is switched on and off only with a restart");
  if (next.fleet.has_value() != fleet.has_value())
    throw Error("fleet is switched on and off only with a restart");
  if (next.billing.has_value() != billing.has_value() || next.metrics.is_on != metrics.is_on)
    throw Error("billing and metrics are switched on and off only with a restart");
  if (next.notify.has_value() != notify.has_value())
    throw Error("notify is switched on and off only with a restart");
  if (!std::ranges::equal(std::views::keys(next.handlers), std::views::keys(handlers)))
    throw Error("a consumer of finished jobs is switched on and off only with a restart");
  if (next.service.tls.has_value() != service.tls.has_value())
    throw Error("service.tls is switched on and off only with a restart");
  if (next.metrics.listen != metrics.listen || next.portal.proxy != portal.proxy)
    throw Error("metrics.listen and portal.proxy change only with a restart");
  if (billing && next.billing->currency != billing->currency)
    throw Error("the ledger is kept in {}, and its currency cannot change", billing->currency);
  if (next.service.listen != service.listen || next.service.state != service.state ||
      next.service.database != service.database)
    log::error("service.listen, service.state and service.database change only with a restart");
  next.service.listen = service.listen;
  next.service.state = service.state;
  next.service.database = service.database;
  return next;
}

}  // namespace steward::server
