#include "server/billing/ledger/cancellations.h"

#include "server/billing/ledger/filter.h"

namespace steward::billing {

void record_cancellation(Store& store, const RunKey& run, uint32_t uid, UnixTime time,
                         const std::string& reason) {
  store.run(R"(INSERT INTO cancellations VALUES (?, ?, ?, ?, ?, ?)
               ON CONFLICT (job_id, submit, cluster) DO UPDATE SET time = ?4, reason = ?6)",
            values_of(run, {time, int64_t{uid}, reason}));
}

void remove_cancellation(Store& store, const RunKey& run) {
  store.run("DELETE FROM cancellations WHERE (job_id, submit, cluster) = (?, ?, ?)",
            values_of(run));
}

std::string cancellation_reason(Store& store, const RunKey& run) {
  const Store::Rows row =
      store.query("SELECT reason FROM cancellations WHERE (job_id, submit, cluster) = (?, ?, ?)",
                  values_of(run));
  return row->next() ? row->text(0) : "";
}

std::vector<Cancellation> cancellations_since(Store& store, uint32_t uid, UnixTime time) {
  constexpr size_t kMost = 10;
  const Store::Rows rows = store.query(
      R"(SELECT job_id, time, reason FROM cancellations WHERE cluster = ? AND uid = ? AND time > ?
         ORDER BY time DESC)",
      {store.cluster(), int64_t{uid}, time});
  std::vector<Cancellation> found;
  while (found.size() < kMost && rows->next()) {
    if (std::ranges::find(found, rows->integer(0), &Cancellation::job_id) == found.end())
      found.push_back({rows->integer(0), rows->integer(1), rows->text(2)});
  }
  return found;
}

}  // namespace steward::billing
