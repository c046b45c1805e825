#include "server/billing/ledger/open_runs.h"

#include "server/billing/ledger/filter.h"

namespace steward::billing {

std::optional<OpenRun> find_open_run(Store& store, const RunKey& run) {
  const Store::Rows row = store.query(
      "SELECT factor, assumed, price, account, has_lasted FROM open_runs WHERE (job_id, submit, "
      "cluster) = (?, ?, ?)",
      values_of(run));
  if (!row->next()) return std::nullopt;
  return OpenRun{{{row->integer(0)}, row->integer(1) != 0, {row->integer(2)}},
                 row->text(3),
                 row->integer(4) != 0};
}

void save_open_run(Store& store, const RunKey& run, const OpenRun& open) {
  store.run("INSERT OR REPLACE INTO open_runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            values_of(run, {open.terms.factor.units, open.terms.is_assumed ? 1 : 0,
                            open.terms.price.units, open.account, open.has_lasted ? 1 : 0}));
}

void remove_open_run(Store& store, const RunKey& run) {
  store.run("DELETE FROM open_runs WHERE (job_id, submit, cluster) = (?, ?, ?)", values_of(run));
}

std::vector<RunKey> open_run_keys(Store& store) {
  std::vector<RunKey> keys;
  for (const Store::Rows rows = store.query("SELECT job_id, submit, cluster FROM open_runs");
       rows->next();)
    keys.push_back(key_in(*rows));
  return keys;
}

}  // namespace steward::billing
