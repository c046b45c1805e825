// The commands of `steward bill` that copy or replace the ledger's file.
#include <unistd.h>

#include "commands/bill/bill.h"
#include "core/config/service_settings.h"
#include "server/billing/ledger/backups.h"
#include "server/billing/ledger/ledger.h"
#include "server/billing/ledger/ledger_files.h"
#include "server/billing/ledger/schema.h"
#include "server/billing/settings.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

using billing::AsOwnerOf;
using billing::Ledger;

void tell_where_old_files_are(const std::string& old_files, const std::string& state) {
  if (!old_files.empty()) fmt::print("The replaced files are in {}.\n", old_files);
  if (file_exists(state + "/backup/ledger.db"))
    fmt::print(
        "If the backups in {}/backup have entries that this ledger lacks, move them away: the "
        "nightly backup never replaces those.\n",
        state);
}

}  // namespace

int back_up_ledger(const std::string& config, const std::string& path, unsigned keep) {
  ConfigFiles files(config);
  const std::string state = ServiceSettings::state_directory(files);
  std::optional<AsOwnerOf> as_owner(std::in_place, state);
  billing::require_ledger_not_lost(state);
  Sqlite ledger(Ledger::path_in(state), Sqlite::Access::read);
  billing::ledger_schema().version_of(ledger);  // The first read opens the journal's files too.
  if (billing::owner_of(directory_of(path)) != billing::owner_of(state)) as_owner.reset();
  if (keep == 0) {
    ledger.copy_to(path);
  } else {
    billing::back_up_and_rotate(ledger, path, keep);
  }
  fmt::print("{} is a checked copy of {}.\n", path, ledger.path());
  return 0;
}

int restore_ledger(const std::string& config, const std::string& path) {
  ConfigFiles files(config);
  const std::string state = ServiceSettings::state_directory(files);
  Sqlite copy(path, Sqlite::Access::read);
  if (billing::ledger_schema().version_of(copy) == 0) throw Error("{} is empty", path);
  billing::check_integrity(copy);

  const AsOwnerOf as_owner(state);
  const Fd lock = billing::lock_ledger(state);
  const std::string ledger = Ledger::path_in(state);
  const std::string draft = ledger + ".restored";
  unlink(draft.c_str());  // From an attempt that was interrupted.
  copy.copy_to(draft);
  const std::string old_files = billing::move_ledger_away(state);
  checked(rename(draft.c_str(), ledger.c_str()), "cannot write", ledger);
  fmt::print(
      "{} is restored from {}. stewardd catches up on runs when it starts; enter later grants and "
      "refunds again.\n",
      ledger, path);
  tell_where_old_files_are(old_files, state);
  return 0;
}

int start_new_ledger(const std::string& config) {
  ConfigFiles files(config);
  const auto settings = billing::Settings::read(files);
  if (!settings) throw Error("{} has no 'billing' section", files.main_path());
  const std::string state = ServiceSettings::state_directory(files);
  slurm::start_client();

  const AsOwnerOf as_owner(state);
  Fd lock = billing::lock_ledger(state);
  if (billing::has_ledger(state))
    throw Error("{} is a ledger. To start a new one, move it away first", Ledger::path_in(state));
  const std::string old_files = billing::move_ledger_away(state);
  const Ledger ledger(state, {slurm::cluster_name(), settings->currency}, std::move(lock));
  fmt::print("{} is a new ledger. It has no grants, so no account has a limit.\n",
             Ledger::path_in(state));
  tell_where_old_files_are(old_files, state);
  return 0;
}

}  // namespace steward::commands
