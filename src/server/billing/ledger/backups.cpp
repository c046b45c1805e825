#include "server/billing/ledger/backups.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/os/file.h"
#include "core/store/table_copy.h"
#include "server/billing/ledger/clusters.h"
#include "server/billing/ledger/schema.h"

namespace steward::billing {
namespace {

std::string backup_path(const std::string& path, unsigned age) {
  return age == 0 ? path : fmt::format("{}.{}", path, age);
}

/// Entries never change, so a later state of the same ledger has the same sums up to any entry.
/// The amounts are cut down, so that their sum cannot overflow.
std::array<int64_t, 3> sums_up_to(Store& store, int64_t last_id, const std::string& part) {
  const Store::Rows row = store.query(
      "SELECT count(*), sum(amount % 1000000007), sum(recorded) FROM entries WHERE id <= ? AND " +
          part,
      {last_id});
  row->next();
  return {row->integer(0), row->integer(1), row->integer(2)};
}

/// A condition for each part of the ledger that has one writer. Between two writers, a smaller id
/// may be committed after a larger one.
Strings parts_of(Store& backup) {
  if (!ledger_schema().is_current(backup) || cluster_names(backup).size() < 2) return {"true"};
  Strings parts;
  for (const std::string& cluster : cluster_names(backup))
    parts.push_back("cluster = " + sql_literal(cluster));
  return parts;
}

/// Compares with the newest backup that can be read.
void require_no_loss(Store& ledger, const std::string& path, unsigned count) {
  for (unsigned age = 0; age < count; ++age) {
    std::map<std::pair<int64_t, std::string>, std::array<int64_t, 3>> sums;
    try {
      Sqlite old(backup_path(path, age), Sqlite::Access::read);
      for (const std::string& part : parts_of(old)) {
        const int64_t last_id = old.integer("SELECT max(id) FROM entries WHERE " + part);
        sums[{last_id, part}] = sums_up_to(old, last_id, part);
      }
    } catch (const Error&) {
      continue;
    }
    const auto is_the_same = [&](const auto& each) {
      return sums_up_to(ledger, each.first.first, each.first.second) == each.second;
    };
    if (std::ranges::all_of(sums, is_the_same)) return;
    throw Error(
        "{} has entries that {} lacks, so no backup was made. Restore it with 'steward bill "
        "restore'; or, if the loss is intended, move the old backups to another directory",
        backup_path(path, age), ledger.name());
  }
}

void rename_if_there(const std::string& from, const std::string& to) {
  if (file_exists(from)) checked(rename(from.c_str(), to.c_str()), "cannot rename", from);
}

}  // namespace

void back_up(Store& ledger, const std::string& path) {
  if (auto* file = dynamic_cast<Sqlite*>(&ledger)) {
    file->copy_to(path);
    return;
  }
  create_checked_file(path, [&](const std::string& draft) {
    Sqlite copy(draft, Sqlite::Access::write);
    ledger_schema().migrate(copy);
    ledger.transaction([&] {
      copy.transaction([&] { TableCopy(ledger_schema(), ledger, std::nullopt).run(copy); });
    });
  });
}

void back_up_and_rotate(Store& ledger, const std::string& path, unsigned count) {
  require_no_loss(ledger, path, count);
  const std::string next = path + ".next";
  unlink(next.c_str());  // From an attempt that was interrupted.
  back_up(ledger, next);
  for (unsigned age = count - 1; age > 0; --age)
    rename_if_there(backup_path(path, age - 1), backup_path(path, age));
  rename_if_there(next, path);
  checked(fsync(open_file(directory_of(path), O_RDONLY).get()), "cannot write", path);
}

void check_integrity(Store& ledger) {
  if (ledger.engine() == Store::Engine::sqlite) {
    Store::Rows check = ledger.query("PRAGMA integrity_check(1)");
    if (check->next() && check->text(0) != "ok")
      throw Error("{} is damaged: {}", ledger.name(), join(split(check->text(0), "\n"), " "));
  }
  if (ledger.integer(R"(SELECT (SELECT coalesce(sum(amount), 0) FROM entries) -
          (SELECT coalesce(sum(charged + granted), 0) FROM totals WHERE period = 0))") != 0)
    throw Error("{} is damaged: its totals differ from its entries", ledger.name());
}

}  // namespace steward::billing
