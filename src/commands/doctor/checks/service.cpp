// stewardd, its database, and where its messages go.
#include <unistd.h>

#include "commands/doctor/check.h"
#include "server/billing/ledger/loss.h"
#include "server/client/locate.h"
#include "server/client/problems.h"
#include "server/daemon/loaded_copy.h"
#include "server/notify/publisher.h"
#include "slurm/conf/billing_weights.h"

namespace steward::commands {
namespace {

constexpr auto kServiceTimeout = std::chrono::seconds(5);

void check_weights(const Host& host, Findings& findings) {
  for (const slurm::SlurmConf::Line& line : host.setup.conf.lines) {
    for (const slurm::ConfSetting& setting : line) {
      const uint64_t scale =
          setting.is("TRESBillingWeights") ? slurm::scale_for_weights(setting.value) : 1;
      if (scale == 1) continue;
      findings.warn(
          fmt::format("{}: Slurm rounds a job's billing down to a whole number, so with "
                      "TRESBillingWeights={} small jobs are free or too cheap",
                      setting.place(), setting.value),
          fmt::format("multiply the weights by {0}, as TRESBillingWeights={1}, and from "
                      "that day divide the price by {0}. Fair-share and limits on billing "
                      "count in the new unit, so scale all partitions alike",
                      scale, slurm::scaled_weights(setting.value, scale)));
    }
  }
}

/// Returns true if stewardd reports a billing problem.
bool check_billing(const http::Client& stewardd, Findings& findings) {
  Strings problems;
  try {
    problems = billing::ask_for_problems(stewardd, kServiceTimeout).value_or(Strings());
  } catch (const Error& error) {
    if (geteuid() != 0 && std::string_view(error.what()).starts_with("only ")) {
      findings.skip("only Slurm's operators can see the status of billing");
    } else {
      findings.fault(fmt::format("stewardd refused the billing status request: {}", error.what()),
                     "restart stewardd with this steward.yaml, and compare the two hosts' "
                     "munge.key or slurm.key");
    }
  }
  if (!problems.empty())
    findings.fault("stewardd reports a problem: " + join(problems, "; "),
                   "follow that message, or remove the cause; stewardd then continues "
                   "automatically from where it stopped");
  return !problems.empty();
}

}  // namespace

void check_stewardd(const Host& host, Findings& findings) {
  if (!host.config || !host.config->needs_stewardd()) return;
  if (host.features.billing && host.setup.is_controller) check_weights(host, findings);
  const ServiceSettings& service = host.config->service;
  const Address& address = service.addresses.empty() ? service.listen : service.addresses.front();
  const bool is_here = host.runs("stewardd");
  // The `daemons` check has already reported this.
  if (host.should_run_stewardd() && !is_here && !host.processes.empty()) return;
  if (is_loopback(address.host) && !(service.addresses.empty() && service.listens_everywhere()) &&
      !is_here && !host.should_run_stewardd()) {
    if (host.features.billing && !host.setup.is_node && !host.setup.is_controller)
      findings.warn("steward bill cannot reach stewardd from this host",
                    "set service.listen and service.address, on the cluster's own network");
    return;
  }
  std::optional<ConfigFiles> files = server::client_config(host.config_path);
  const http::Client stewardd = server::client_for(files);
  std::optional<std::string> problem;
  try {
    problem = stewardd.health_problem(kServiceTimeout);
  } catch (const Error& error) {
    findings.fault(error.what(),
                   "renew service.tls.certificate, for the names in service.address, and send "
                   "stewardd SIGHUP; or correct service.tls.ca_file");
    return;
  }
  if (!problem) {
    findings.fault(
        fmt::format("stewardd does not answer at {}", stewardd.places()),
        "start stewardd, and compare service.address with service.listen and any firewall");
    return;
  }
  const bool has_billing_problem = host.features.billing && check_billing(stewardd, findings);
  if (!problem->empty() && !has_billing_problem)
    findings.fault("stewardd reports a problem: " + *problem, "see journalctl -u stewardd");
  if (findings.all.empty())
    findings.ok(fmt::format("stewardd is healthy at {}", stewardd.places()));
}

void check_reload(const Host& host, Findings& findings) {
  if (!host.config || !host.has_config_file() || !host.runs("stewardd")) return;
  const std::string copy = server::loaded_copy_in(host.config->service.state);
  if (access(copy.c_str(), R_OK) < 0) {
    findings.skip(fmt::format("cannot tell which settings stewardd has loaded: {}: {}", copy,
                              errno_text(errno)));
    return;
  }
  const Strings changes =
      server::changes_to_reload(ConfigFiles(copy).main(), ConfigFiles(host.config_path).main());
  if (changes.empty()) {
    findings.ok("stewardd needs no reload");
    return;
  }
  findings.warn(
      fmt::format("stewardd has not loaded the changes to {} in {}", join(changes, ", "),
                  host.config_path),
      fmt::format("systemctl reload stewardd. If its log then asks for a restart, restart it. "
                  "Until then, it uses the settings in {}",
                  copy));
}

void check_database(const Host& host, Findings& findings) {
  if (!host.config || (!host.should_run_stewardd() && !host.runs("stewardd"))) return;
  const ServiceSettings& service = host.config->service;
  const std::string& secret = service.database_password_file;
  if (service.database && geteuid() != 0 && access(secret.c_str(), R_OK) < 0 && errno == EACCES) {
    findings.skip("you cannot read the database's password; run this as root");
    return;
  }
  try {
    if (!service.database) {
      require_local_disk(service.state);
      return;
    }
    billing::has_ledger({service.state, service.database, ""});
    findings.ok(service.database->url + " answers");
  } catch (const Error& error) {
    findings.fault(error.what(), service.database
                                     ? "start PostgreSQL, and compare service.database and its "
                                       "password file with pg_hba.conf and the role"
                                     : "stop stewardd, and move that directory");
  }
}

void check_job_mail(const Host& host, Findings& findings) {
  if (!host.config || !host.setup.is_controller) return;
  const std::string program = host.setup.conf.value("MailProg");
  const bool is_ours = name_in(program) == "steward-mail";
  const bool is_sent = host.config->notify && host.config->notify->sends(notify::Topic::job);
  if (is_ours && !is_sent) {
    findings.fault(
        "MailProg is steward-mail, but no destination has the topic job, so job mail is not sent",
        "add that topic under notify.destinations, and restart stewardd");
  } else if (is_sent && !is_ours) {
    findings.warn("a destination has the topic job, but MailProg is not steward-mail",
                  "set MailProg to the path of steward-mail, unless your own program runs it");
  } else if (is_sent) {
    findings.ok("stewardd sends the job mail; 'steward notify test' tries the mail server");
  }
}

void check_broker(const Host& host, Findings& findings) {
  if (!host.features.billing || !host.config->billing->publish) return;
  if (!host.should_run_stewardd() && !host.runs("stewardd")) return;
  const notify::Destination& destination = *host.config->billing->publish;
  const std::string& secret = destination.password_file;
  if (geteuid() != 0 && !secret.empty() && access(secret.c_str(), R_OK) < 0 && errno == EACCES) {
    findings.skip("you cannot read the broker's password; run this as root");
    return;
  }
  for (const std::string& key : {destination.routing_key, destination.end_routing_key}) {
    if (key.empty()) continue;
    try {
      if (!notify::publisher_for(destination)->route_exists(key))
        findings.fault(
            fmt::format(
                "{} has no {}", destination.url,
                destination.exchange.empty() ? "queue " + key : "exchange " + destination.exchange),
            "declare it on the broker as durable; until then the messages wait in the ledger");
    } catch (const Error& error) {
      findings.fault(
          fmt::format("{}: {}", destination.url, error.what()),
          "start the broker, and compare billing.publish with its address, user and password");
      return;
    }
  }
  if (findings.all.empty()) findings.ok(destination.url + " answers");
}

}  // namespace steward::commands
