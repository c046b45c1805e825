#include "server/billing/ledger/disputes.h"

#include <array>

#include "core/base/log.h"
#include "core/base/text.h"
#include "server/billing/ledger/filter.h"
#include "server/billing/ledger/open_runs.h"
#include "server/billing/times.h"

namespace steward::billing {
namespace {

constexpr std::array<std::string_view, 3> kDisputeNames{"changed", "missing", "no_length"};

void save_dispute(Store& store, const Dispute& dispute, UnixTime settled, const std::string& author,
                  const std::string& reason) {
  const std::string kind(kDisputeNames.at(static_cast<size_t>(dispute.kind)));
  store.run(
      R"(INSERT INTO disputes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (job_id, submit, cluster)
         DO UPDATE SET (kind, account, problem, settled, author, reason) = (?4, ?5, ?6, ?7, ?8, ?9))",
      values_of(dispute.run, {kind, dispute.account, dispute.problem, settled, author, reason}));
}

}  // namespace

std::string loss_between(const JobRun& charged, const JobRun& record) {
  if (record.end == 0) return charged.start == 0 ? "" : "Slurm's record has lost its end";
  if (charged.start == 0) return "";
  if (record.start == 0) return "Slurm's record has lost its start";
  if (record.end < charged.end || record.start > charged.start) {
    return fmt::format(
        "Slurm's record now runs from {} to {}, which leaves out time that was charged",
        exact_time_text(record.start), exact_time_text(record.end));
  }
  if (record.billing == 0 && charged.billing > 0) return "Slurm's record has lost its billing";
  if (record.is_incomplete() && !charged.is_incomplete())
    return "Slurm's record has lost its partition";
  if (record.account.empty() && !charged.account.empty())
    return "Slurm's record has lost its account";
  return "";
}

void open_dispute(Store& store, const Dispute& dispute) {
  if (has_dispute(store, dispute.run)) return;
  save_dispute(store, dispute, 0, "", "");
  log::error("job {} needs to be settled: {}", dispute.run.job_id, dispute.problem);
}

void drop_dispute(Store& store, const RunKey& run) {
  store.run("DELETE FROM disputes WHERE settled = 0 AND (job_id, submit, cluster) = (?, ?, ?)",
            values_of(run));
}

void settle_dispute(Store& store, const Dispute& dispute, UnixTime now, const std::string& author,
                    const std::string& reason) {
  save_dispute(store, dispute, now, author, reason);
  remove_open_run(store, dispute.run);
}

std::vector<Dispute> open_disputes(Store& store) {
  std::vector<Dispute> all;
  const Store::Rows rows = store.query(
      R"(SELECT job_id, submit, cluster, kind, account, problem FROM disputes
         WHERE settled = 0 AND cluster = ? ORDER BY job_id, submit)",
      {store.cluster()});
  while (rows->next()) {
    const auto kind = std::ranges::find(kDisputeNames, rows->text(3)) - kDisputeNames.begin();
    all.push_back({key_in(*rows), static_cast<Dispute::Kind>(kind % std::ssize(kDisputeNames)),
                   rows->text(4), rows->text(5)});
  }
  return all;
}

bool has_dispute(Store& store, const RunKey& run) {
  return store.integer("SELECT 1 FROM disputes WHERE (job_id, submit, cluster) = (?, ?, ?)",
                       values_of(run)) != 0;
}

}  // namespace steward::billing
