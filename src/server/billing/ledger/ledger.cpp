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

Fd become_the_writer(const std::string& directory) {
  require_ledger_not_lost(directory);
  return lock_ledger(directory);
}

/// Only the holder of the lock may call it.
std::string created_in(const std::string& directory) {
  create_ledger_file(directory);
  return Ledger::path_in(directory);
}

std::string text_mark(Sql& sql, const std::string& name) {
  Sql::Rows rows = sql.query("SELECT value FROM marks WHERE name = ?", {name});
  return rows.next() ? rows.text(0) : "";
}

void require_the_same(Sql& sql, const std::string& name, const std::string& value) {
  sql.run("INSERT OR IGNORE INTO marks VALUES (?, ?)", {name, value});
  if (const std::string kept = text_mark(sql, name); kept != value) {
    throw Error("{} is kept for the {} {}, not {}; another needs a 'state' directory of its own",
                sql.path(), name, kept, value);
  }
}

}  // namespace

Ledger::Ledger(const std::string& directory, notify::Issuer issuer)
    : Ledger(directory, std::move(issuer), become_the_writer(directory)) {}

Ledger::Ledger(const std::string& directory, notify::Issuer issuer, Fd lock)
    : issuer_(std::move(issuer)),
      lock_(std::move(lock)),
      sql_(created_in(directory), Sql::Access::write),
      opened_(FileStamp::of(sql_.path())) {
  migrate(sql_, schema_steps());
  sql_.run_script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -24000;"
      "PRAGMA journal_size_limit = 33554432; PRAGMA temp_store = MEMORY");
  write([&](Sql& sql) {
    require_the_same(sql, "cluster", issuer_.cluster);
    require_the_same(sql, "currency", issuer_.currency);
    if (read_mark(sql, Mark::began) == 0) set_mark(sql, Mark::began, Day::of(unix_time()).start());
  });
}

void Ledger::require_same_file() const {
  const FileStamp now = FileStamp::of(sql_.path());
  if (now.error != 0 || now.inode != opened_.inode || now.device != opened_.device) {
    throw Error(
        "the ledger {} was removed or replaced while in use. Stop stewardd, and restore it "
        "with 'steward bill restore FILE'",
        sql_.path());
  }
}

Sql Ledger::open_for_reading(const std::string& directory) {
  if (FileStamp::of(path_in(directory)).size == 0) require_ledger_not_lost(directory);
  Sql sql(path_in(directory), Sql::Access::read);
  require_current_schema(sql);
  return sql;
}

UnixTime read_mark(Sql& sql, Mark mark) {
  return sql.integer("SELECT value FROM marks WHERE name = ?", {name_of(mark)});
}

void set_mark(Sql& sql, Mark mark, UnixTime time) {
  sql.run("INSERT OR REPLACE INTO marks VALUES (?, ?)", {name_of(mark), time});
}

std::string currency_of(Sql& sql) { return text_mark(sql, "currency"); }

}  // namespace steward::billing
