#include "server/billing/commands/commands.h"

#include <unistd.h>

#include <array>
#include <mutex>

#include "slurm/api/installation.h"
#include "slurm/client/database.h"

namespace steward::billing {
namespace {

enum class Who : uint8_t { anyone, operators, administrators };

struct Command {
  std::string_view name;
  Table (*run)(const Asked&);
  Who who;
};

constexpr auto kCommands = std::to_array<Command>({
    {"statement", statement, Who::anyone},
    {"jobs", list_jobs, Who::anyone},
    {"costs", list_costs, Who::anyone},
    {"entries", list_entries, Who::anyone},
    {"balance", list_balances, Who::anyone},
    {"status", status, Who::operators},
    {"reconcile", reconcile, Who::operators},
    {"grant", grant, Who::administrators},
    {"adjust", adjust, Who::administrators},
    {"refund", refund, Who::administrators},
    {"settle", settle, Who::administrators},
    {"import", import_history, Who::administrators},
});

/// The controller answers from its memory, and also while slurmdbd is down.
slurm::UserRights rights_of(const Office& office, uint32_t uid, bool with_accounts) {
  try {
    if (office.does_controller_answer()) return slurm::load_user_rights(uid, with_accounts);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): slurmdbd knows the same
  }
  // One at a time, so that a slurmdbd that hangs keeps one of the server's threads and not all.
  static std::timed_mutex turn;
  const std::unique_lock lock(turn, std::chrono::seconds(3));
  if (!lock) throw Error("slurmdbd is slow to answer");
  return slurm::Database().rights_of(uid);
}

}  // namespace

Table answer(Office& office, const Caller& caller, const Request& request) {
  const auto* command = std::ranges::find(kCommands, request["command"], &Command::name);
  if (command == kCommands.end())
    throw Error("this stewardd does not know the command {}", excerpt(request["command"]));
  if (command->who == Who::administrators && !caller.may_write)
    throw Error("only Slurm's administrators may use 'bill {}'", command->name);
  if (command->who == Who::operators && !caller.sees_all)
    throw Error("only Slurm's operators and administrators may use 'bill {}'", command->name);
  return command->run({office, caller, request});
}

Table answer_user(Office& office, uint32_t uid, const Request& request) {
  if (uid == 0 || uid == geteuid() || uid == slurm::slurm_user())
    return answer(office, {uid, true, true}, request);
  // Nobody's standing bears on this, and jobinfo should not wait for Slurm twice.
  if (request["command"] == "costs" && parse_number(request["uid"]) == uid)
    return answer(office, {uid}, request);
  slurm::UserRights standing;
  std::string caveat;
  const bool is_balance = request["command"] == "balance";
  try {
    standing = rights_of(office, uid, is_balance);
  } catch (const Error& error) {
    if (is_balance) throw Error("Slurm cannot tell which accounts are yours, as {}", error.what());
    caveat = fmt::format("You count as an ordinary user for now, as {}.", error.what());
  }
  try {
    Table table = answer(office,
                         {uid, standing.is_operator, standing.is_administrator,
                          std::move(standing.accounts), std::move(standing.coordinates)},
                         request);
    if (!caveat.empty()) table.notes.push_back(caveat);
    return table;
  } catch (const Error& error) {
    throw Error("{}{}{}", error.what(), caveat.empty() ? "" : ". ", caveat);
  }
}

}  // namespace steward::billing
