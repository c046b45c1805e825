#include "server/billing/ledger/ledger.h"

#include "server/billing/ledger/ledger_files.h"
#include "server/billing/ledger/loss.h"
#include "server/billing/ledger/schema.h"

namespace steward::billing {

Ledger::Ledger(Storage& storage, const std::string& currency, const TimeSource& time,
               IfLost if_lost)
    : cluster_(storage.cluster()), time_(time) {
  // In PostgreSQL, a cluster without billing has only the outbox, and is not among the ledger's.
  const bool has_only_outbox = storage.is_postgres() && currency.empty();
  if (if_lost == IfLost::refuse && !has_only_outbox) require_ledger_not_lost(storage);
  if (!storage.is_postgres()) {
    lock_ = lock_ledger(storage.directory());
    path_ = storage.name_of(ledger_schema());
    create_for_owner(path_);
    migrate_ledger_file(path_);
    opened_ = FileStamp::of(path_);
  }
  writer_ = storage.writer(ledger_schema());
  if (!currency.empty()) write([&](Store& store) { join_ledger(store, currency, time_.now()); });
}

void Ledger::write(const std::function<void(Store&)>& work) {
  // SQLite would keep writing to a file that has been removed.
  if (const FileStamp now = FileStamp::of(path_);
      !path_.empty() &&
      (now.error != 0 || now.inode != opened_.inode || now.device != opened_.device)) {
    throw Error(
        "the ledger {} was removed or replaced while in use. Stop stewardd, and restore it "
        "with 'steward bill restore FILE'",
        path_);
  }
  writer_->write(work);
}

std::unique_ptr<Store> Ledger::open_for_reading(const Storage& storage) {
  if (!storage.is_postgres() && FileStamp::of(path_in(storage.directory())).size == 0)
    require_ledger_not_lost(storage);
  std::unique_ptr<Store> store = storage.reader(ledger_schema());
  const int64_t version = ledger_schema().version_of(*store);
  if (version == 0) throw Error("{} is empty", store->name());
  if (version < ledger_schema().latest_version())
    throw Error("{} is a ledger of an older version; start stewardd to migrate it", store->name());
  return store;
}

}  // namespace steward::billing
