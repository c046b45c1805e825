#include "server/billing/commands/commands.h"

#include <unistd.h>

#include <array>
#include <mutex>

namespace steward::billing {
namespace {

enum class Who : uint8_t { anyone, operators, administrators };

struct Command {
  std::string_view name;
  Table (*run)(const Call&);
  Who who;
};

constexpr auto kCommands = std::to_array<Command>({
    {"statement", statement, Who::anyone},
    {"jobs", list_jobs, Who::anyone},
    {"entries", list_entries, Who::anyone},
    {"balance", list_balances, Who::anyone},
    {"invoice", invoice, Who::anyone},
    {"status", status, Who::operators},
    {"reconcile", reconcile, Who::operators},
    {"grant", grant, Who::administrators},
    {"adjust", adjust, Who::administrators},
    {"refund", refund, Who::administrators},
    {"settle", settle, Who::administrators},
    {"import", import_history, Who::administrators},
});

Table run_if_allowed(const Call& call) {
  const auto* command = std::ranges::find(kCommands, call.request["command"], &Command::name);
  if (command == kCommands.end())
    throw Error("this stewardd does not know the command {}", excerpt(call.request["command"]));
  if (command->who == Who::administrators && !call.caller.rights.is_administrator)
    throw Error("only Slurm's administrators may use 'bill {}'", command->name);
  if (command->who == Who::operators && !call.caller.rights.is_operator)
    throw Error("only Slurm's operators and administrators may use 'bill {}'", command->name);
  return command->run(call);
}

}  // namespace

Table answer(Billing& billing, const server::Identity& caller, const Request& request) {
  if (caller.rights_error.empty()) return run_if_allowed({billing, caller, request});
  if (request["command"] == "balance")
    throw Error("cannot get your accounts from Slurm: {}", caller.rights_error);
  const std::string note = fmt::format(
      "You count as an ordinary user for now, because Slurm did not give your rights: {}.",
      caller.rights_error);
  try {
    Table table = run_if_allowed({billing, caller, request});
    table.notes.push_back(note);
    return table;
  } catch (const Error& error) {
    throw Error("{}. {}", error.what(), note);
  }
}

}  // namespace steward::billing
