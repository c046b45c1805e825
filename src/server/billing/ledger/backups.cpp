#include "server/billing/ledger/backups.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/os/file.h"

namespace steward::billing {
namespace {

std::string generation(const std::string& path, unsigned age) {
  return age == 0 ? path : fmt::format("{}.{}", path, age);
}

/// Entries never change, so a later copy of the same ledger has the same sums up to any entry.
std::string sums_up_to(Sql& sql, int64_t last_id) {
  Sql::Rows row = sql.query(
      "SELECT count(*) || ' ' || total(amount) || ' ' || total(recorded) FROM entries WHERE id <= "
      "?",
      {last_id});
  row.next();
  return row.text(0);
}

/// Compares with the newest backup that can be read.
void require_no_loss(Sql& ledger, const std::string& path, unsigned count) {
  for (unsigned age = 0; age < count; ++age) {
    int64_t last_id = 0;
    std::string sums;
    try {
      Sql old(generation(path, age), Sql::Access::read);
      last_id = old.integer("SELECT max(id) FROM entries");
      sums = sums_up_to(old, last_id);
    } catch (const Error&) {
      continue;
    }
    if (sums_up_to(ledger, last_id) == sums) return;
    throw Error(
        "{} has entries that {} lacks, so no backup was made. Restore it with 'steward bill "
        "restore'; or, if the loss is intended, move the old backups to another directory",
        generation(path, age), ledger.path());
  }
}

void rename_if_there(const std::string& from, const std::string& to) {
  if (file_exists(from)) checked(rename(from.c_str(), to.c_str()), "cannot rename", from);
}

}  // namespace

void back_up(Sql& sql, const std::string& path) {
  if (file_exists(path)) throw Error("{} is there already, and a backup replaces nothing", path);
  const std::string draft =
      fmt::format("{}.{}.part", std::filesystem::absolute(path).string(), getpid());
  const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
  try {
    sql.run("VACUUM INTO ?", {draft});
    Sql copy(draft, Sql::Access::read);
    Sql::Rows verdict = copy.query("PRAGMA quick_check");
    if (!verdict.next() || verdict.text(0) != "ok")
      throw Error("the copy of {} is damaged: {}", sql.path(), verdict.text(0));
    checked(fsync(file.get()), "cannot write", draft);
    checked(rename(draft.c_str(), path.c_str()), "cannot write", path);
    checked(fsync(open_file(directory_of(path), O_RDONLY).get()), "cannot write", path);
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

void back_up_and_rotate(Sql& sql, const std::string& path, unsigned count) {
  require_no_loss(sql, path, count);
  const std::string next = path + ".next";
  unlink(next.c_str());  // From a try that was interrupted.
  back_up(sql, next);
  for (unsigned age = count - 1; age > 0; --age)
    rename_if_there(generation(path, age - 1), generation(path, age));
  rename_if_there(next, path);
  checked(fsync(open_file(directory_of(path), O_RDONLY).get()), "cannot write", path);
}

void check_integrity(Sql& sql) {
  {
    Sql::Rows verdict = sql.query("PRAGMA integrity_check(1)");
    if (verdict.next() && verdict.text(0) != "ok")
      throw Error("{} is damaged: {}", sql.path(), join(split(verdict.text(0), "\n"), " "));
  }
  if (sql.integer("SELECT (SELECT sum(amount) FROM entries) IS "
                  "(SELECT sum(charged + granted) FROM totals WHERE period = 0)") == 0)
    throw Error("{} is damaged: its totals differ from its entries", sql.path());
}

}  // namespace steward::billing
