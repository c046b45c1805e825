#include "billing/ledger.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "billing/schema.h"

namespace steward::billing {
namespace {

std::string name_of(Mark mark) {
  constexpr std::array kNames{"began", "followed", "reporting_since"};
  return kNames[static_cast<size_t>(mark)];
}

/// What root makes, in an import, must stay open to the user that stewardd runs as.
Fd create_for_owner(const std::string& path) {
  const bool is_new = !file_exists(path);
  Fd file = open_file(path, O_RDWR | O_CREAT, 0600);
  struct stat folder{};
  if (is_new && geteuid() == 0 && stat(folder_of(path).c_str(), &folder) == 0)
    checked(fchown(file.get(), folder.st_uid, folder.st_gid), "cannot hand over", path);
  return file;
}

Fd become_the_writer(const std::string& folder) {
  make_directory(folder);
  const std::string path = folder + "/ledger.lock";
  Fd lock = create_for_owner(path);
  const int result = flock(lock.get(), LOCK_EX | LOCK_NB);
  if (result < 0 && errno == EWOULDBLOCK)
    throw Error("the ledger in {} has a writer already: a stewardd, or an import", folder);
  checked(result, "cannot lock", path);
  // Closing a file drops all of this process's locks on it, SQLite's too.
  if (!file_exists(Ledger::path_in(folder))) create_for_owner(Ledger::path_in(folder));
  return lock;
}

std::string text_mark(Sql& sql, const std::string& name) {
  Sql::Rows rows = sql.query("SELECT value FROM marks WHERE name = ?", {name});
  return rows.next() ? rows.text(0) : "";
}

void require_the_same(Sql& sql, const std::string& name, const std::string& value) {
  sql.run("INSERT OR IGNORE INTO marks VALUES (?, ?)", {name, value});
  if (const std::string kept = text_mark(sql, name); kept != value) {
    throw Error("{} is kept for the {} {}, not {}; another needs a 'state' folder of its own",
                sql.path(), name, kept, value);
  }
}

}  // namespace

Ledger::Ledger(const std::string& folder, reports::Issuer issuer)
    : issuer_(std::move(issuer)),
      lock_(become_the_writer(folder)),
      sql_(path_in(folder), Sql::Access::write) {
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

Sql Ledger::open_for_reading(const std::string& folder) {
  Sql sql(path_in(folder), Sql::Access::read);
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
