#include <unistd.h>

#include "commands/commands.h"
#include "core/cli/layout.h"
#include "core/os/addresses.h"
#include "core/os/host.h"
#include "server/client/locate.h"
#include "server/client/login.h"

namespace steward::commands {
namespace {

/// How to reach a portal that listens only on this host's loopback. Empty for any other.
std::string tunnel_hint(const std::string& url) {
  const std::string_view place = std::string_view(url).substr(url.find("//") + 2);
  const size_t colon = place.rfind(':');
  if (!is_loopback(place.substr(0, colon))) return "";
  return fmt::format(
      "If your browser runs on another computer, first run there: ssh -N -L {}:{} {}\n",
      place.substr(colon + 1), place, host_name());
}

}  // namespace

int login(const std::string& config, bool wants_token) {
  using portal::Login;
  std::optional<ConfigFiles> files = server::client_config(config);
  const http::Client stewardd = server::client_for(files);
  const auto answer = from_row<Login>(stewardd.ask(
      Login::kPath, wants_token ? Login::kToken : Login::kLink, std::chrono::seconds(30)));
  if (wants_token) {
    cli::print(answer.secret + '\n');
  } else {
    const std::string own = answer.url.empty() ? stewardd.leader_url() : "";
    // A browser sends no part after the # to a server, so no log has the secret.
    cli::print(fmt::format("{}#login={}\n", own.empty() ? answer.url : own + '/', answer.secret));
    if (isatty(STDOUT_FILENO) != 0)
      cli::print("Open this link within a minute. It works once, and logs you in for 12 hours.\n" +
                 (own.empty() ? "" : tunnel_hint(own)));
  }
  cli::flush();
  return 0;
}

}  // namespace steward::commands
