#include "server/billing/ledger/cancellations.h"

#include "server/billing/ledger/filter.h"

namespace steward::billing {

void record_cancellation(Store& store, const RunKey& run, uint32_t uid, UnixTime time,
                         const std::string& reason) {
  store.run("INSERT OR REPLACE INTO cancellations VALUES (?, ?, ?, ?, ?, ?)",
            values_of(run, {time, int64_t{uid}, reason}));
}

std::string cancellation_reason(Store& store, const RunKey& run) {
  const Store::Rows row =
      store.query("SELECT reason FROM cancellations WHERE (job_id, submit, cluster) = (?, ?, ?)",
                  values_of(run));
  return row->next() ? row->text(0) : "";
}

std::vector<Cancellation> cancellations_since(Store& store, uint32_t uid, UnixTime time) {
  const Store::Rows rows = store.query(
      "SELECT job_id, max(time), reason FROM cancellations WHERE uid = ? AND time > ? "
      "GROUP BY job_id ORDER BY 2 DESC LIMIT 10",
      {int64_t{uid}, time});
  std::vector<Cancellation> found;
  while (rows->next()) found.push_back({rows->integer(0), rows->integer(1), rows->text(2)});
  return found;
}

}  // namespace steward::billing
