// Sockets of this node, and hosts that answer it.

#include "node/health/arguments.h"
#include "node/health/processes.h"
#include "node/health/program.h"
#include "node/health/sockets.h"

namespace steward::health {
namespace {

/// The facts that are most expensive to find come last.
constexpr std::string_view kCriteria = "plrstud";

Strings fact_of(const Socket& socket, char letter) {
  switch (letter) {
    case 'p': return socket.protocol;
    case 'l': return socket.local;
    case 'r': return socket.remote;
    case 's': return socket.state;
    case 't': return socket.type;
    case 'u': return {socket.uid ? Process::user_name(*socket.uid) : ""};
    default: return programs_with(socket);
  }
}

void check_socket(Call& call) {
  const Arguments arguments(call.words, "!0ad:l:n:p:r:s:t:u:e:E:");
  std::vector<std::pair<char, Match>> criteria;
  Strings sought;
  for (const char letter : kCriteria) {
    if (arguments.value(letter).empty()) continue;
    criteria.emplace_back(letter, Match(arguments.value(letter)));
    sought.push_back(fmt::format("-{} {}", letter, arguments.value(letter)));
  }
  if (criteria.empty() || !arguments.rest().empty())
    throw Invalid("expected options, as in -p tcp -l '*:22'");
  call.arguments_are_valid();

  static const std::vector<Socket> kSockets = Socket::all();
  const auto found = std::ranges::find_if(kSockets, [&](const Socket& socket) {
    return std::ranges::all_of(criteria, [&](const auto& criterion) {
      const auto is_found = [&](const std::string& fact) { return criterion.second.finds(fact); };
      return std::ranges::any_of(fact_of(socket, criterion.first), is_found) !=
             criterion.second.is_negated();
    });
  });
  const bool is_there = found != kSockets.end();
  const bool is_unwanted = arguments.has('!');
  const std::string action = arguments.value(is_there ? 'E' : 'e');
  // Without -a, NHC returns at the first wanted socket that it finds, and does not run -E.
  if (!action.empty() && (!is_there || is_unwanted || arguments.has('a'))) call.act(action);
  if (is_there != is_unwanted) return;
  const std::string name = arguments.value('n', join(sought, " "));
  call.fail_unless(arguments.has('0'),
                   is_there ? fmt::format("found a socket ({}) at {}", name, found->local[0])
                            : fmt::format("no socket ({})", name));
}

void check_ping(Call& call) {
  const Arguments arguments(call.words, "I:W:c:i:s:t:w:");
  if (arguments.rest().empty()) throw Invalid("no host is given");
  call.arguments_are_valid();
  Strings command{"ping", "-qn",
                  "-c",   arguments.value('c', "1"),
                  "-t",   arguments.value('t', "2"),
                  "-w",   arguments.value('w', "1")};
  for (const char letter : std::string_view("IWis")) {
    if (arguments.has(letter))
      command = command + Strings{std::string{'-', letter}, arguments.value(letter)};
  }
  for (const std::string& host : arguments.rest()) {
    if (run_tool(call, command + Strings{"--", host}, Keep::nothing).code != 0)
      throw Failure("no answer from {}", host);
  }
}

}  // namespace

extern const Family kNetworkChecks{
    {"check_net_ping", check_ping},
    {"check_net_socket", check_socket},
};

}  // namespace steward::health
