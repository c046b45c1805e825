#pragma once

#include <set>

#include "core/model/job_run.h"
#include "core/store/store.h"
#include "server/billing/ledger/selection.h"

// Pieces of SQL that the files of this directory share.
namespace steward::billing {

/// A WHERE clause that is valid for both `totals` and `entries`.
struct Filter {
  std::string clauses = "true";
  Store::Values values;

  /// It leaves out the selection's days, which the two tables store differently.
  static Filter of(Store& store, const Selection& selection);
  void add(std::string_view clause, const Store::Values& its_values);
};

/// The values for `(job_id, submit, cluster)`, followed by `more`.
inline Store::Values values_of(const RunKey& run, const Store::Values& more = {}) {
  Store::Values values{run.job_id, run.submit, run.cluster};
  values.insert(values.end(), more.begin(), more.end());
  return values;
}

/// The distinct job ids, as rows for `job_id IN ({})`.
template <class Keys>
std::vector<Store::Values> job_ids_of(const Keys& runs) {
  std::set<int64_t> ids;
  for (const RunKey& run : runs) ids.insert(run.job_id);
  return rows_of_ids(ids);
}

/// From a row that begins with `job_id, submit, cluster`.
inline RunKey key_in(const Store::Cursor& row) {
  return {row.integer(0), row.integer(1), row.text(2)};
}

}  // namespace steward::billing
