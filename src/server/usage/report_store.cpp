#include "server/usage/report_store.h"

#include "core/model/measurement_format.h"

namespace steward::usage {

Store::Values ReportStore::row_for(const NodeReport& report, bool is_new) const {
  return {std::string(),   report.job_id,     report.node,
          report.began,    time_.now(),       int64_t{report.is_final},
          int64_t{is_new}, serialized(report)};
}

void ReportStore::store_rows(std::vector<Store::Values> rows) {
  if (rows.empty()) return;
  writer_.write([&](Store& store) {
    for (Store::Values& row : rows) row[0] = store.cluster();
    store.run_for_rows(R"(INSERT INTO usage_reports VALUES {}
        ON CONFLICT (cluster, job_id, node, began) DO UPDATE
        SET received = excluded.received, is_final = excluded.is_final, is_new = excluded.is_new,
            report = excluded.report
        WHERE usage_reports.is_final = 0)",
                       {}, rows);
  });
}

void ReportStore::add(std::vector<NodeReport> reports) {
  std::vector<Store::Values> rows;
  std::set<Key> seen;
  for (const NodeReport& report : reports) {
    if (report.is_final && seen.insert(key_of(report)).second)
      rows.push_back(row_for(report, true));
  }
  store_rows(std::move(rows));
  const Clock::time_point now = time_.steady();
  const std::lock_guard lock(mutex_);
  for (NodeReport& report : reports) {
    if (report.is_final) {
      running_.erase(key_of(report));
      continue;
    }
    Running& entry = running_.try_emplace(key_of(report), Running{.stored = now}).first->second;
    entry.report = std::make_shared<NodeReport>(std::move(report));
    entry.received = now;
  }
}

ReportsByJob ReportStore::find(Store& store, const std::set<uint32_t>& job_ids) const {
  // Memory comes first, because a report leaves it only after it is in the database.
  std::map<Key, NodeReport> latest;
  for (const uint32_t id : job_ids) {
    for (NodeReport& report : recent(id, std::chrono::years(1)))
      latest[key_of(report)] = std::move(report);
  }
  store.run_for_rows("SELECT report FROM usage_reports WHERE cluster = ? AND job_id IN ({})",
                     {store.cluster()}, rows_of_ids(job_ids), [&](const Store::Cursor& row) {
                       NodeReport report = read_node_report(row.text(0));
                       if (report.is_final || !latest.contains(key_of(report)))
                         latest[key_of(report)] = std::move(report);
                     });
  ReportsByJob found;
  for (auto& [key, report] : latest) found[std::get<uint32_t>(key)].push_back(std::move(report));
  return found;
}

std::vector<NodeReport> ReportStore::recent(uint32_t job_id, Milliseconds age) const {
  std::vector<NodeReport> reports;
  const Clock::time_point now = time_.steady();
  const std::lock_guard lock(mutex_);
  for (auto entry = running_.lower_bound({job_id, "", 0});
       entry != running_.end() && std::get<uint32_t>(entry->first) == job_id; ++entry) {
    if (now - entry->second.received <= age) reports.push_back(*entry->second.report);
  }
  return reports;
}

void ReportStore::checkpoint(Milliseconds age) {
  // Agents that report the end of a job wait for each transaction.
  constexpr size_t kRowsInATransaction = 1024;
  const Clock::time_point now = time_.steady();
  const auto is_silent = [&](const Running& each) { return now - each.received >= age; };
  std::vector<Running> due;
  std::unique_lock lock(mutex_);
  for (const auto& [key, each] : running_) {
    if (now - each.stored >= age || is_silent(each)) due.push_back(each);
  }
  lock.unlock();
  for (size_t first = 0; first < due.size(); first += kRowsInATransaction) {
    const auto some =
        std::span(due).subspan(first, std::min(kRowsInATransaction, due.size() - first));
    std::vector<Store::Values> rows;
    for (const Running& each : some) rows.push_back(row_for(*each.report, is_silent(each)));
    store_rows(std::move(rows));
    lock.lock();
    for (const Running& each : some) {
      const auto entry = running_.find(key_of(*each.report));
      if (entry == running_.end()) continue;
      entry->second.stored = now;
      if (is_silent(entry->second)) running_.erase(entry);
    }
    lock.unlock();
  }
}

std::set<uint32_t> ReportStore::jobs_with_news(Store& store, UnixTime received_by, size_t limit) {
  std::set<uint32_t> ids;
  const Store::Rows rows = store.query(
      R"(SELECT job_id FROM usage_reports WHERE cluster = ? AND is_new = 1 AND received <= ?
         ORDER BY received LIMIT ?)",
      {store.cluster(), received_by, static_cast<int64_t>(limit)});
  while (rows->next()) ids.insert(static_cast<uint32_t>(rows->integer(0)));
  return ids;
}

void ReportStore::correct_future_times(Store& store, UnixTime now) {
  constexpr int64_t kSlackSeconds = 60;  // Reports arrive while a round is running.
  store.run(
      "UPDATE usage_reports SET received = ? WHERE cluster = ? AND is_new = 1 AND received > ?",
      {now, store.cluster(), now + kSlackSeconds});
}

void ReportStore::postpone(Store& store, const std::set<uint32_t>& job_ids, UnixTime now) {
  store.run_for_rows("UPDATE usage_reports SET received = ? WHERE cluster = ? AND job_id IN ({})",
                     {now, store.cluster()}, rows_of_ids(job_ids));
}

void ReportStore::mark_seen(Store& store, const std::set<uint32_t>& job_ids, UnixTime received_by) {
  store.run_for_rows(R"(UPDATE usage_reports SET is_new = 0
                        WHERE cluster = ? AND received <= ? AND job_id IN ({}))",
                     {store.cluster(), received_by}, rows_of_ids(job_ids));
}

void ReportStore::remove(Store& store, std::span<const NodeReport> reports) {
  for (const NodeReport& report : reports)
    store.run("DELETE FROM usage_reports WHERE (cluster, job_id, node, began) = (?, ?, ?, ?)",
              {store.cluster(), report.job_id, report.node, report.began});
}

void ReportStore::remove_abandoned(Store& store, UnixTime before) {
  store.run(R"(DELETE FROM usage_reports WHERE cluster = ?1 AND job_id IN (
                 SELECT job_id FROM usage_reports WHERE cluster = ?1
                 GROUP BY job_id HAVING max(received) < ?2 AND max(is_new) = 0))",
            {store.cluster(), before});
}

}  // namespace steward::usage
