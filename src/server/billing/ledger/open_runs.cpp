#include "server/billing/ledger/open_runs.h"

#include "server/billing/ledger/filter.h"

namespace steward::billing {

OpenRuns find_open_runs(Store& store, const std::set<RunKey>& runs) {
  OpenRuns found;
  store.run_for_rows(
      R"(SELECT job_id, submit, cluster, factor, assumed, price, account, has_lasted FROM open_runs
         WHERE job_id IN ({}))",
      {}, job_ids_of(runs), [&](const Store::Cursor& row) {
        if (!runs.contains(key_in(row))) return;
        found[key_in(row)] = {{{row.integer(3)}, row.integer(4) != 0, {row.integer(5)}},
                              row.text(6),
                              row.integer(7) != 0};
      });
  return found;
}

void save_open_runs(Store& store, const OpenRuns& runs) {
  std::vector<Store::Values> rows;
  rows.reserve(runs.size());
  for (const auto& [run, open] : runs)
    rows.push_back(values_of(run, {open.terms.factor.units, open.terms.is_assumed ? 1 : 0,
                                   open.terms.price.units, open.account, open.has_lasted ? 1 : 0}));
  store.run_for_rows(R"(INSERT INTO open_runs VALUES {} ON CONFLICT (job_id, submit, cluster)
                        DO UPDATE SET has_lasted = excluded.has_lasted)",
                     {}, rows);
}

void remove_open_run(Store& store, const RunKey& run) {
  store.run("DELETE FROM open_runs WHERE (job_id, submit, cluster) = (?, ?, ?)", values_of(run));
}

std::vector<RunKey> open_run_keys(Store& store) {
  std::vector<RunKey> keys;
  for (const Store::Rows rows = store.query(
           "SELECT job_id, submit, cluster FROM open_runs WHERE cluster = ?", {store.cluster()});
       rows->next();)
    keys.push_back(key_in(*rows));
  return keys;
}

}  // namespace steward::billing
