#include "server/daemon/move_data.h"

#include "core/store/table_copy.h"
#include "server/billing/ledger/backups.h"
#include "server/billing/ledger/ledger.h"
#include "server/billing/ledger/ledger_files.h"
#include "server/billing/ledger/loss.h"
#include "server/billing/ledger/schema.h"
#include "server/billing/ledger/totals.h"
#include "server/decisions/rejection_index.h"
#include "server/portal/history_schema.h"

namespace steward::server {
namespace {

/// The cluster to add to the database; or nullopt for a backup that needs an empty database.
std::optional<std::string> cluster_to_add(Store& file, Store& target) {
  const Strings theirs = billing::cluster_names(target);
  const Strings ours = billing::cluster_names(file);
  if (!contains(ours, target.cluster()))
    throw Error("{} is kept for the cluster {}, not {}", file.name(), join(ours, ", "),
                target.cluster());
  const bool is_whole_database =
      ours.size() > 1 || billing::account_totals(file).contains(billing::kAllClusters);
  if (is_whole_database && theirs.empty()) return std::nullopt;
  if (contains(theirs, target.cluster()))
    throw Error("{} already has a ledger for cluster {}", target.name(), target.cluster());
  if (is_whole_database)
    throw Error("{} is a copy of a whole database, so it needs an empty one", file.name());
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
  std::vector<MovedRows> moved;
  // The ledger comes last. The others replace their rows, so that all of this can be repeated.
  for (const Schema& schema : {portal::history_schema(files.cluster(), metrics_interval),
                               decisions::rejections_schema(files.cluster())}) {
    if (!file_exists(files.name_of(schema))) continue;
    files.writer(schema);  // This migrates the file.
    const std::unique_ptr<Store> file = files.reader(schema);
    database.writer(schema)->write([&](Store& target) {
      for (const std::string& table : schema.tables)
        target.run(fmt::format("DELETE FROM {} WHERE cluster = ?", table), {target.cluster()});
      moved.push_back({schema.name, TableCopy(schema, *file, target.cluster()).run(target)});
    });
  }
  if (billing::has_ledger(files)) {
    billing::migrate_ledger_file(files.name_of(billing::ledger_schema()));
    moved.push_back(copy_ledger(*billing::Ledger::open_for_reading(files), database));
  }
  return moved;
}

}  // namespace steward::server
