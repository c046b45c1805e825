#include "server/billing/ledger/backups.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/os/file.h"

namespace steward::billing {
namespace {

std::string backup_path(const std::string& path, unsigned age) {
  return age == 0 ? path : fmt::format("{}.{}", path, age);
}

/// Entries never change, so a later copy of the same ledger has the same sums up to any entry.
std::string sums_up_to(Store& store, int64_t last_id) {
  Store::Rows row = store.query(
      "SELECT count(*) || ' ' || total(amount) || ' ' || total(recorded) FROM entries WHERE id <= "
      "?",
      {last_id});
  row->next();
  return row->text(0);
}

/// Compares with the newest backup that can be read.
void require_no_loss(Sqlite& ledger, const std::string& path, unsigned count) {
  for (unsigned age = 0; age < count; ++age) {
    int64_t last_id = 0;
    std::string sums;
    try {
      Sqlite old(backup_path(path, age), Sqlite::Access::read);
      last_id = old.integer("SELECT max(id) FROM entries");
      sums = sums_up_to(old, last_id);
    } catch (const Error&) {
      continue;
    }
    if (sums_up_to(ledger, last_id) == sums) return;
    throw Error(
        "{} has entries that {} lacks, so no backup was made. Restore it with 'steward bill "
        "restore'; or, if the loss is intended, move the old backups to another directory",
        backup_path(path, age), ledger.path());
  }
}

void rename_if_there(const std::string& from, const std::string& to) {
  if (file_exists(from)) checked(rename(from.c_str(), to.c_str()), "cannot rename", from);
}

}  // namespace

void back_up_and_rotate(Sqlite& store, const std::string& path, unsigned count) {
  require_no_loss(store, path, count);
  const std::string next = path + ".next";
  unlink(next.c_str());  // From an attempt that was interrupted.
  store.copy_to(next);
  for (unsigned age = count - 1; age > 0; --age)
    rename_if_there(backup_path(path, age - 1), backup_path(path, age));
  rename_if_there(next, path);
  checked(fsync(open_file(directory_of(path), O_RDONLY).get()), "cannot write", path);
}

void check_integrity(Sqlite& store) {
  {
    Store::Rows check = store.query("PRAGMA integrity_check(1)");
    if (check->next() && check->text(0) != "ok")
      throw Error("{} is damaged: {}", store.path(), join(split(check->text(0), "\n"), " "));
  }
  if (store.integer("SELECT (SELECT sum(amount) FROM entries) IS "
                    "(SELECT sum(charged + granted) FROM totals WHERE period = 0)") == 0)
    throw Error("{} is damaged: its totals differ from its entries", store.path());
}

}  // namespace steward::billing
