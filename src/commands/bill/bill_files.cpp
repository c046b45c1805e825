// The commands of `steward bill` that copy or replace the ledger as a whole.
#include <unistd.h>

#include "commands/bill/bill.h"
#include "core/config/service_settings.h"
#include "server/billing/ledger/backups.h"
#include "server/billing/ledger/ledger.h"
#include "server/billing/ledger/ledger_files.h"
#include "server/billing/ledger/loss.h"
#include "server/billing/ledger/schema.h"
#include "server/billing/settings.h"
#include "server/daemon/move_data.h"
#include "server/metrics/settings.h"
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

/// A copy of a file is made without Slurm, which may be gone when a backup is needed.
Storage storage_of(const ServiceSettings& service) {
  if (!service.database) return {service.state, std::nullopt, ""};
  slurm::start_client();
  return {service.state, service.database, slurm::cluster_name()};
}

void restore_file(Sqlite& copy, const std::string& state) {
  const AsOwnerOf as_owner(state);
  const Fd lock = billing::lock_ledger(state);
  const std::string ledger = Ledger::path_in(state);
  const std::string draft = ledger + ".restored";
  unlink(draft.c_str());  // From an attempt that was interrupted.
  copy.copy_to(draft);
  const std::string old_files = billing::move_databases_away(state);
  checked(rename(draft.c_str(), ledger.c_str()), "cannot write", ledger);
  unlink(fmt::format("{}/{}", state, billing::kMovedFile).c_str());
  tell_where_old_files_are(old_files, state);
}

}  // namespace

int back_up_ledger(const std::string& config, const std::string& path, unsigned keep) {
  ConfigFiles files(config);
  const Storage storage = storage_of(ServiceSettings::read(files));
  std::optional<AsOwnerOf> as_owner;
  if (!storage.is_postgres()) as_owner.emplace(storage.directory());
  billing::require_ledger_not_lost(storage);
  const std::unique_ptr<Store> ledger = storage.is_postgres()
                                            ? Ledger::open_for_reading(storage)
                                            : storage.reader(billing::ledger_schema());
  billing::ledger_schema().version_of(*ledger);  // The first read opens the journal's files too.
  as_owner.reset();
  if (billing::owner_of(directory_of(path)) == billing::owner_of(storage.directory()))
    as_owner.emplace(storage.directory());
  if (keep == 0) {
    billing::back_up(*ledger, path);
  } else {
    billing::back_up_and_rotate(*ledger, path, keep);
  }
  fmt::print("{} is a checked copy of {}.\n", path, ledger->name());
  return 0;
}

int restore_ledger(const std::string& config, const std::string& path) {
  ConfigFiles files(config);
  Storage storage = storage_of(ServiceSettings::read(files));
  Sqlite copy(path, Sqlite::Access::read);
  if (billing::ledger_schema().version_of(copy) == 0) throw Error("{} is empty", path);
  if (!storage.is_postgres()) {
    billing::check_integrity(copy);
    restore_file(copy, storage.directory());
  } else if (billing::ledger_schema().is_current(copy)) {
    server::copy_ledger(copy, storage);
    tell_where_old_files_are("", storage.directory());
  } else {
    throw Error(
        "{} has an older format. Restore it without 'service.database', and then use "
        "'steward bill migrate'",
        path);
  }
  fmt::print(
      "{} is restored from {}. stewardd catches up on runs when it starts; enter later grants and "
      "refunds again.\n",
      storage.name_of(billing::ledger_schema()), path);
  return 0;
}

int start_new_ledger(const std::string& config) {
  ConfigFiles files(config);
  const auto settings = billing::Settings::read(files);
  if (!settings && !notify::Settings::read(files))
    throw Error("{} has no 'billing' section", files.main_path());
  const ServiceSettings service = ServiceSettings::read(files);
  slurm::start_client();
  Storage storage(service.state, service.database, slurm::cluster_name());
  const std::string name = storage.name_of(billing::ledger_schema());

  billing::require_moved(storage, billing::ledger_schema());
  std::optional<AsOwnerOf> as_owner;
  std::string old_files;
  if (!storage.is_postgres()) {
    as_owner.emplace(service.state);
    const Fd lock = billing::lock_ledger(service.state);
    if (billing::has_ledger(storage))
      throw Error("{} is a ledger. To start a new one, move it away first", name);
    old_files = billing::move_databases_away(service.state);
    unlink(fmt::format("{}/{}", service.state, billing::kMovedFile).c_str());
  } else if (billing::has_ledger(storage)) {
    throw Error("{} has a ledger for this cluster. A new one needs another database", name);
  }
  const Ledger ledger(storage, settings ? settings->currency : "", system_time(),
                      Ledger::IfLost::start_again);
  fmt::print("{} is a new ledger. It has no grants, so no account has a limit.\n", name);
  tell_where_old_files_are(old_files, service.state);
  return 0;
}

int migrate_ledger(const std::string& config, const std::string& url) {
  if (const std::string mistake = DatabaseLogin::mistake_in(url); !mistake.empty())
    throw Error("{}", mistake);
  ConfigFiles files(config);
  const ServiceSettings service = ServiceSettings::read(files);
  const Milliseconds interval = metrics::Settings::read(files).interval;
  slurm::start_client();
  Storage source(service.state, std::nullopt, slurm::cluster_name());
  Storage target(service.state, DatabaseLogin{url, service.database_password_file},
                 slurm::cluster_name());
  if (!file_exists(service.state)) throw Error("there is no {} with data to move", service.state);
  target.writer(billing::ledger_schema());  // It connects while it can still read the password.

  const AsOwnerOf as_owner(service.state);
  billing::require_ledger_not_lost(source);
  const Fd lock = billing::has_ledger(source) ? billing::lock_ledger(service.state) : Fd();
  const std::vector<server::MovedRows> moved = server::copy_all_data(source, target, interval);
  if (moved.empty()) throw Error("{} has no data to move", service.state);
  for (const auto& [what, count] : moved)
    fmt::print("Copied and verified the {}: {}.\n", what,
               counted(static_cast<uint64_t>(count), "row"));
  // A stewardd that still has the old configuration must not go on with the file.
  replace_file(fmt::format("{}/{}", service.state, billing::kMovedFile), url + "\n");
  fmt::print("The old files are in {}.\n", server::move_all_files_away(service.state));
  if (!service.database || service.database->url != url)
    fmt::print("Now set 'service.database: {}' in {}, and start stewardd.\n", url, config);
  return 0;
}

}  // namespace steward::commands
