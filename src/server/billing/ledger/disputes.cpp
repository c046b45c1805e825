#include "server/billing/ledger/disputes.h"

#include <array>

#include "core/base/log.h"
#include "core/base/text.h"
#include "server/billing/times.h"

namespace steward::billing {
namespace {

constexpr std::array<std::string_view, 3> kDisputeNames{"changed", "missing", "no_length"};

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

void open_dispute(Sql& sql, const Dispute& dispute) {
  if (has_dispute(sql, dispute.job_id, dispute.submit)) return;
  sql.run("INSERT INTO disputes VALUES (?, ?, ?, ?, ?, 0, '', '')",
          {dispute.job_id, dispute.submit,
           std::string(kDisputeNames[static_cast<size_t>(dispute.kind)]), dispute.account,
           dispute.problem});
  log::error("job {} needs to be settled: {}", dispute.job_id, dispute.problem);
}

void drop_dispute(Sql& sql, int64_t job_id, UnixTime submit) {
  sql.run("DELETE FROM disputes WHERE job_id = ? AND submit = ? AND settled = 0", {job_id, submit});
}

void settle_dispute(Sql& sql, const Dispute& dispute, const std::string& author,
                    const std::string& reason) {
  sql.run("INSERT OR REPLACE INTO disputes VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
          {dispute.job_id, dispute.submit,
           std::string(kDisputeNames[static_cast<size_t>(dispute.kind)]), dispute.account,
           dispute.problem, unix_time(), author, reason});
  sql.run("DELETE FROM open_runs WHERE job_id = ? AND submit = ?",
          {dispute.job_id, dispute.submit});
}

std::vector<Dispute> open_disputes(Sql& sql) {
  std::vector<Dispute> all;
  Sql::Rows rows =
      sql.query("SELECT job_id, submit, kind, account, problem FROM disputes WHERE settled = 0");
  while (rows.next()) {
    const auto kind = std::ranges::find(kDisputeNames, rows.text(2)) - kDisputeNames.begin();
    all.push_back({rows.integer(0), rows.integer(1),
                   static_cast<Dispute::Kind>(kind % std::ssize(kDisputeNames)), rows.text(3),
                   rows.text(4)});
  }
  return all;
}

bool has_dispute(Sql& sql, int64_t job_id, UnixTime submit) {
  return sql.integer("SELECT 1 FROM disputes WHERE job_id = ? AND submit = ?", {job_id, submit}) !=
         0;
}

}  // namespace steward::billing
