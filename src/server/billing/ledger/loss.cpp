#include "server/billing/ledger/loss.h"

#include <filesystem>

#include "core/model/budget.h"
#include "server/billing/ledger/ledger.h"
#include "server/billing/ledger/schema.h"

namespace steward::billing {
namespace {

[[noreturn]] void report_loss(const Storage& storage, const std::string& evidence) {
  const std::string name = storage.name_of(ledger_schema());
  const std::string moved = fmt::format("{}/{}", storage.directory(), kMovedFile);
  if (!storage.is_postgres() && file_exists(moved))
    throw Error("the ledger has moved to PostgreSQL. Set 'service.database: {}' in steward.yaml",
                trim(read_file(moved, 65536)));
  throw Error(
      "{}, but {} shows that there was one. {}Restore it with 'steward bill restore FILE', or "
      "start "
      "again without its grants and charges with 'steward bill new-ledger'",
      storage.is_postgres()
          ? fmt::format("{} has no ledger for cluster {}", name, storage.cluster())
          : fmt::format("the ledger {} is {}", name, file_exists(name) ? "empty" : "missing"),
      evidence,
      storage.is_postgres()
          ? "If it is still in SQLite on another host, run 'steward bill migrate' "
            "there. Otherwise it is lost. "
          : "");
}

}  // namespace

bool has_ledger(const Storage& storage) {
  if (!storage.is_postgres()) {
    const FileStamp stamp = FileStamp::of(Ledger::path_in(storage.directory()));
    // SQLite would delete the journal of an empty file, and that may be all that is left.
    if (stamp.error == ENOENT || (stamp.error == 0 && stamp.size == 0)) return false;
  }
  const std::unique_ptr<Store> store = storage.reader(ledger_schema());
  return ledger_schema().version_of(*store) > 0 &&
         (!storage.is_postgres() || contains(cluster_names(*store), storage.cluster()));
}

void require_moved(const Storage& storage, const Schema& schema) {
  const std::string file = Storage(storage.directory(), std::nullopt, "").name_of(schema);
  if (const FileStamp stamp = FileStamp::of(file);
      storage.is_postgres() && stamp.error == 0 && stamp.size > 0)
    throw Error(
        "the {} is still in {}. Move it with 'steward bill migrate --to {}'; or, if the database "
        "has the one that you want, put this file in another directory",
        schema.name, file, storage.name_of(schema));
}

void require_ledger_not_lost(const Storage& storage) {
  require_moved(storage, ledger_schema());
  if (has_ledger(storage)) return;
  for (const std::string_view name : std::initializer_list<std::string_view>{
           "backup/ledger.db", Budget::kFileName, "ledger.lock", "ledger.db-wal", "ledger.db"}) {
    const std::string path = fmt::format("{}/{}", storage.directory(), name);
    if (file_exists(path)) report_loss(storage, path);
  }
}

void require_ledger_not_lost(const Storage& storage, const std::string& saved_snapshot) {
  if (storage.is_postgres() ? has_ledger(storage)
                            : file_exists(Ledger::path_in(storage.directory())))
    return;
  Budget budget;
  try {
    budget = Budget::parse(read_file(saved_snapshot, size_t{64} << 20));
  } catch (const Error&) {
    return;  // Only a controller with a budget rule has this file, and only SlurmUser can read it.
  }
  // A new directory is the way to start a second file. With PostgreSQL on either side, another name
  // is more likely a typing mistake, or a host whose steward.yaml is out of date.
  const bool is_between_files = !storage.is_postgres() && budget.ledger.starts_with('/');
  if (budget.ledger == canonical_ledger_name(storage) ||
      (!is_between_files && !budget.ledger.empty() && !budget.accounts.empty()))
    report_loss(storage, saved_snapshot);
}

std::string canonical_ledger_name(const Storage& storage) {
  const std::string name = storage.name_of(ledger_schema());
  return storage.is_postgres() ? name : std::filesystem::absolute(name).lexically_normal().string();
}

}  // namespace steward::billing
