// stewardd, and the broker that it reports to.
#include <unistd.h>

#include "commands/doctor/check.h"
#include "core/cli/table.h"
#include "core/http/client.h"
#include "server/billing/request.h"
#include "server/notify/courier.h"
#include "slurm/conf/billing_weights.h"

namespace steward::commands {
namespace {

constexpr auto kPatience = std::chrono::seconds(5);

void note_weights(const Host& host, Notes& notes) {
  for (const slurm::SlurmConf::Line& line : host.survey.conf.lines) {
    for (const slurm::ConfSetting& setting : line) {
      const uint64_t scale =
          setting.is("TRESBillingWeights") ? slurm::scale_for_weights(setting.value) : 1;
      if (scale == 1) continue;
      notes.warn(fmt::format("{}: Slurm rounds a job's billing down to a whole number, so with "
                             "TRESBillingWeights={} small jobs are free or too cheap",
                             setting.place(), setting.value),
                 fmt::format("multiply the weights by {0}, as TRESBillingWeights={1}, and from "
                             "that day divide the price by {0}. Fair-share and limits on billing "
                             "count in the new unit, so scale all partitions alike",
                             scale, slurm::scaled_weights(setting.value, scale)));
    }
  }
}

/// Returns whether it has noted a trouble.
bool note_billing(const Host& host, const Address& address, Notes& notes) {
  const billing::Request request{{{"command", "status"}}};
  std::optional<std::string> reply;
  try {
    reply = http::ask(address, host.munge_socket(), billing::Request::kPath, request.serialized(),
                      kPatience);
  } catch (const Error& error) {
    if (geteuid() != 0 && std::string_view(error.what()).starts_with("only ")) {
      notes.skip("only Slurm's operators can see whether billing is in trouble");
    } else {
      notes.fault(fmt::format("stewardd refuses to bill: {}", error.what()),
                  "restart it with this steward.yaml, and compare the two hosts' munge keys");
    }
  }
  if (!reply) return false;
  const std::string trouble = cli::Table::deserialize(*reply).rows.at(0).back();
  if (!trouble.empty())
    notes.fault("stewardd is in trouble: " + trouble,
                "do what that says, or remove the cause; stewardd keeps its place, and catches up "
                "by itself");
  return !trouble.empty();
}

}  // namespace

void examine_stewardd(const Host& host, Notes& notes) {
  if (!host.config || (!host.config->billing && !host.config->has_metrics)) return;
  if (host.parts.billing && host.survey.is_controller) note_weights(host, notes);
  const Address& address = host.config->service.address;
  const bool is_here = host.runs("stewardd");
  // The exam of the daemons has said so.
  if (host.should_run_stewardd() && !is_here && !host.processes.empty()) return;
  if (is_loopback(address.host) && !is_here && !host.should_run_stewardd()) {
    if (host.parts.billing && !host.survey.is_node && !host.survey.is_controller)
      notes.warn("steward bill cannot reach stewardd from this host",
                 "set service.listen and service.address, on the cluster's own network");
    return;
  }
  const std::optional<std::string> complaint = http::health_problem_of(address, kPatience);
  if (!complaint) {
    notes.fault(fmt::format("stewardd does not answer at {}", address.text()),
                "start it, and compare service.address with service.listen and any firewall");
    return;
  }
  const bool has_noted_trouble = host.parts.billing && note_billing(host, address, notes);
  if (!complaint->empty() && !has_noted_trouble)
    notes.fault("stewardd is in trouble: " + *complaint, "see journalctl -u stewardd");
  if (notes.findings.empty()) notes.ok(fmt::format("stewardd is well, at {}", address.text()));
}

void examine_broker(const Host& host, Notes& notes) {
  if (!host.parts.billing || !host.config->billing->publish) return;
  if (!host.should_run_stewardd() && !host.runs("stewardd")) return;
  const notify::Destination& destination = *host.config->billing->publish;
  const std::string& secret = destination.password_file;
  if (geteuid() != 0 && !secret.empty() && access(secret.c_str(), R_OK) < 0 && errno == EACCES) {
    notes.skip("you cannot read the broker's password; run this as root");
    return;
  }
  for (const std::string& key : {destination.routing_key, destination.end_routing_key}) {
    if (key.empty()) continue;
    try {
      if (!notify::courier_to(destination)->has_way_for(key))
        notes.fault(fmt::format("{} has no {}", destination.url,
                                destination.exchange.empty() ? "queue " + key
                                                             : "exchange " + destination.exchange),
                    "declare it, as durable; until then the messages wait in the ledger");
    } catch (const Error& error) {
      notes.fault(fmt::format("{}: {}", destination.url, error.what()),
                  "start it, and compare billing.publish with its address, user and password");
      return;
    }
  }
  if (notes.findings.empty()) notes.ok(destination.url + " answers");
}

}  // namespace steward::commands
