#include "server/billing/ledger/ledger.h"

#include <array>

#include "server/billing/ledger/ledger_files.h"
#include "server/billing/ledger/schema.h"

namespace steward::billing {
namespace {

std::string name_of(Mark mark) {
  constexpr std::array kNames{"began", "followed", "reporting_since"};
  return kNames[static_cast<size_t>(mark)];
}

Fd lock_unless_lost(const std::string& directory) {
  require_ledger_not_lost(directory);
  return lock_ledger(directory);
}

/// The caller must hold the lock.
std::string created_in(const std::string& directory) {
  create_ledger_file(directory);
  return Ledger::path_in(directory);
}

std::string text_mark(Store& store, const std::string& name) {
  Store::Rows rows = store.query("SELECT value FROM marks WHERE name = ?", {name});
  return rows->next() ? rows->text(0) : "";
}

void require_the_same(Sqlite& store, const std::string& name, const std::string& value) {
  store.run("INSERT OR IGNORE INTO marks VALUES (?, ?)", {name, value});
  if (const std::string kept = text_mark(store, name); kept != value) {
    throw Error(
        "{} is kept for the {} {}, not {}; a new ledger needs its own 'service.state' directory",
        store.path(), name, kept, value);
  }
}

}  // namespace

Ledger::Ledger(const std::string& directory, const Labels& labels, const TimeSource& time)
    : Ledger(directory, labels, lock_unless_lost(directory), time) {}

Ledger::Ledger(const std::string& directory, Labels labels, Fd lock, const TimeSource& time)
    : labels_(std::move(labels)),
      time_(time),
      lock_(std::move(lock)),
      store_(created_in(directory), Sqlite::Access::write),
      opened_(FileStamp::of(store_.path())) {
  migrate_ledger(store_);
  store_.run_script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -24000;"
      "PRAGMA journal_size_limit = 33554432; PRAGMA temp_store = MEMORY");
  write([&](Store& store) {
    require_the_same(store_, "cluster", labels_.cluster);
    require_the_same(store_, "currency", labels_.currency);
    if (read_mark(store, Mark::began) == 0)
      set_mark(store, Mark::began, Day::of(time_.now()).start());
  });
}

void Ledger::write(const std::function<void(Store&)>& work) {
  const std::lock_guard lock(mutex_);
  // SQLite would keep writing to a file that has been removed.
  const FileStamp now = FileStamp::of(store_.path());
  if (now.error != 0 || now.inode != opened_.inode || now.device != opened_.device) {
    throw Error(
        "the ledger {} was removed or replaced while in use. Stop stewardd, and restore it "
        "with 'steward bill restore FILE'",
        store_.path());
  }
  store_.transaction([&] { work(store_); });
}

Sqlite Ledger::open_for_reading(const std::string& directory) {
  if (FileStamp::of(path_in(directory)).size == 0) require_ledger_not_lost(directory);
  Sqlite store(path_in(directory), Sqlite::Access::read);
  const int64_t version = ledger_schema().version_of(store);
  if (version == 0) throw Error("{} is empty", store.path());
  if (version < std::ssize(ledger_schema().steps))
    throw Error("{} is a ledger of an older version; start stewardd to migrate it", store.path());
  return store;
}

UnixTime read_mark(Store& store, Mark mark) {
  return store.integer("SELECT value FROM marks WHERE name = ?", {name_of(mark)});
}

void set_mark(Store& store, Mark mark, UnixTime time) {
  store.run("INSERT OR REPLACE INTO marks VALUES (?, ?)", {name_of(mark), time});
}

Ledger::Labels labels_of(Store& store) {
  return {text_mark(store, "cluster"), text_mark(store, "currency")};
}

}  // namespace steward::billing
