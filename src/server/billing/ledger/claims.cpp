#include "server/billing/ledger/claims.h"

namespace steward::billing {

void save_claims(Store& store, const ClaimSums& sums) {
  std::vector<Store::Values> rows;
  rows.reserve(sums.size());
  for (const auto& [account, amount] : sums)
    rows.push_back({store.cluster(), account, amount.units});
  store.run("DELETE FROM claims WHERE cluster = ?", {store.cluster()});
  store.run_for_rows("INSERT INTO claims VALUES {}", {}, rows);
}

std::map<std::string, ClaimSums> read_claims(Store& store) {
  std::map<std::string, ClaimSums> all;
  // A cluster that has been silent for a week may have been switched off for good.
  Store::Rows rows = store.query(R"(
      SELECT cluster, account, amount FROM claims JOIN clusters USING (cluster),
        (SELECT max(followed) - 7 * 86400 AS since FROM clusters) AS recent
      WHERE followed > since OR began > since)");
  while (rows->next()) all[rows->text(0)][rows->text(1)] = {rows->integer(2)};
  return all;
}

}  // namespace steward::billing
