#include "server/daemon/move_data.h"

#include <array>

#include "core/store/table_copy.h"
#include "server/billing/ledger/backups.h"
#include "server/billing/ledger/ledger.h"
#include "server/billing/ledger/ledger_files.h"
#include "server/billing/ledger/loss.h"
#include "server/billing/ledger/schema.h"
#include "server/billing/ledger/totals.h"
#include "server/decisions/rejection_index.h"
#include "server/fleet/history/schema.h"
#include "server/portal/overview/history_schema.h"
#include "server/portal/portal_store.h"
#include "server/usage/schema.h"

namespace steward::server {
namespace {

/// The cluster to add to the database; or nullopt for a backup that needs an empty database.
std::optional<std::string> cluster_to_add(Store& file, Store& target) {
  const Strings theirs = billing::cluster_names(target);
  const Strings ours = billing::cluster_names(file);
  if (ours.empty()) return target.cluster();  // Without billing, it has only the outbox.
  if (!contains(ours, target.cluster()))
    throw Error("{} is kept for the cluster {}, not {}", file.name(), join(ours, ", "),
                target.cluster());
  const auto is_shared = [](const auto& grant) {
    return grant.run.cluster == billing::kAllClusters;
  };
  const bool is_whole_database =
      ours.size() > 1 || std::ranges::any_of(billing::all_grants(file), is_shared);
  if (is_whole_database && theirs.empty()) return std::nullopt;
  if (contains(theirs, target.cluster()))
    throw Error("{} already has a ledger for cluster {}, so you must choose another database",
                target.name(), target.cluster());
  if (is_whole_database)
    throw Error("{} is a copy of a whole database, so the target database must be empty",
                file.name());
  if (const std::string currency = billing::currency_of(target);
      !theirs.empty() && currency != billing::currency_of(file))
    throw Error("{} is kept in {}, and {} in {}", target.name(), currency, file.name(),
                billing::currency_of(file));
  return target.cluster();
}

/// Returns the copy that is ready to run.
TableCopy prepare_ledger(Store& file, StoreWriter& writer) {
  billing::check_integrity(file);
  std::optional<TableCopy> copy;
  writer.write([&](Store& target) {
    copy.emplace(billing::ledger_schema(), file, cluster_to_add(file, target)).reserve_ids(target);
  });
  return *std::move(copy);
}

/// Each schema but the ledger's. The interval matters only when an old file is converted.
std::array<Schema, 5> other_schemas(const std::string& cluster, Milliseconds interval = {}) {
  return {portal::history_schema(cluster, interval), decisions::rejections_schema(),
          usage::usage_schema(), fleet::fleet_schema(), portal::portal_schema()};
}

}  // namespace

MovedRows copy_ledger(Store& file, Storage& database) {
  const std::shared_ptr<StoreWriter> writer = database.writer(billing::ledger_schema());
  TableCopy copy = prepare_ledger(file, *writer);
  MovedRows moved{billing::ledger_schema().name, 0};
  writer->write([&](Store& target) {
    file.transaction([&] { moved.count = copy.run(target); });
    target.run_script("ANALYZE entries, totals");
  });
  return moved;
}

std::vector<MovedRows> copy_all_data(Storage& files, Storage& database,
                                     Milliseconds metrics_interval) {
  std::unique_ptr<Store> ledger;
  if (billing::has_ledger(files)) {
    billing::migrate_ledger_file(files.name_of(billing::ledger_schema()));
    ledger = billing::Ledger::open_for_reading(files);
    // This refuses before anything is changed.
    database.writer(billing::ledger_schema())->write([&](Store& target) {
      cluster_to_add(*ledger, target);
    });
  }
  std::vector<MovedRows> moved;
  // The ledger comes last. The others replace their rows, so that all of this can be repeated.
  for (const Schema& schema : other_schemas(files.cluster(), metrics_interval)) {
    if (!file_exists(files.name_of(schema))) continue;
    files.writer(schema);  // This migrates the file.
    const std::unique_ptr<Store> file = files.reader(schema);
    database.writer(schema)->write([&](Store& target) {
      for (const std::string& table : schema.tables)
        target.run(fmt::format("DELETE FROM {} WHERE cluster = ?", table), {target.cluster()});
      TableCopy copy(schema, *file, target.cluster());
      copy.reserve_ids(target);
      moved.push_back({schema.name, copy.run(target)});
    });
  }
  if (ledger) moved.push_back(copy_ledger(*ledger, database));
  return moved;
}

void require_all_data_moved(const Storage& database) {
  billing::require_moved(database, billing::ledger_schema());
  billing::require_moved(database, usage::usage_schema());
  billing::require_moved(database, fleet::fleet_schema());
  // The index of rejections and the portal's tables are left out, as they are built again.
  billing::require_moved(database, portal::history_schema(database.cluster(), {}));
}

std::string move_all_files_away(const std::string& directory) {
  const std::string backups = directory + "/backup";
  Strings names = file_exists(backups) ? list_directory(backups, 100'000) : Strings();
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("ledger.db"); });
  billing::move_databases_away(backups, names);

  const Storage files(directory, std::nullopt, "");
  names = {std::string(name_in(files.name_of(billing::ledger_schema())))};
  for (const Schema& schema : other_schemas("")) names.emplace_back(name_in(files.name_of(schema)));
  return billing::move_databases_away(directory, names);
}

}  // namespace steward::server
