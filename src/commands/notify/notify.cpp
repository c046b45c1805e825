// `steward notify test`.
#include "commands/commands.h"
#include "core/config/service_settings.h"
#include "core/os/host.h"
#include "server/billing/ledger/ledger_files.h"
#include "server/notify/route_publishers.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

std::string send_test(const notify::Route& route, const Strings& recipients) {
  const bool is_mail = route.type == notify::Route::Type::mail;
  const Strings& addresses = recipients.empty() ? route.to : recipients;
  if (is_mail && addresses.empty()) throw Error("it has no 'to', so give an address with --to");
  Strings topics;
  for (const notify::Topic topic : route.topics) topics.push_back(name_of(topic));
  const notify::Notice notice{
      .topic = *route.topics.begin(),
      .subject = "A test of Steward's notifications",
      .paragraphs = {fmt::format("'steward notify test' sent this from {}.", short_host_name())},
      .tables = {{{"Destination", route.name}, {"Topics", join(topics, ", ")}}},
      .details = {{"test", "yes"}},
      .recipients = recipients};
  notify::send_directly(route, notice, slurm::cluster_name(), unix_time());
  return is_mail ? "the server took a mail to " + join(addresses, ", ") : "it took a message";
}

}  // namespace

int notify_test(const std::string& config, const Strings& names, const Strings& recipients) {
  ConfigFiles files(config);
  const std::vector<notify::Route> routes =
      notify::Settings::read(files).value_or(notify::Settings()).routes;
  if (routes.empty()) throw Error("{} has no notify.destinations", config);
  for (const std::string& name : names) {
    if (std::ranges::find(routes, name, &notify::Route::name) == routes.end())
      throw Error("{} has no destination {}", config, excerpt(name));
  }
  slurm::start_client();
  // Root must find the same secrets unreadable as stewardd does.
  const billing::AsOwnerOf as_stewardd(ServiceSettings::state_directory(files));
  int status = 0;
  for (const notify::Route& route : routes) {
    if (!names.empty() && !contains(names, route.name)) continue;
    try {
      fmt::print("ok      {}: {}\n", route.name, send_test(route, recipients));
    } catch (const Error& error) {
      fmt::print("FAILED  {}: {}\n", route.name, printable(error.what()));
      status = 1;
    }
  }
  return status;
}

}  // namespace steward::commands
