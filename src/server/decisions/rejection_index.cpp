#include "server/decisions/rejection_index.h"

#include <set>

#include "core/base/error.h"
#include "core/store/migration.h"
#include "server/decisions/log_lines.h"

namespace steward::decisions {
namespace {

constexpr const char* kRejectionTables = R"(
CREATE TABLE rejections (
  cluster TEXT, uid INTEGER, time INTEGER, line_hash INTEGER,
  request TEXT NOT NULL, rule TEXT NOT NULL, message TEXT NOT NULL,
  PRIMARY KEY (cluster, uid, time, line_hash)
) WITHOUT ROWID;
CREATE TABLE log_files (
  cluster TEXT, identity INTEGER, read_from INTEGER NOT NULL, read_to INTEGER NOT NULL,
  time INTEGER NOT NULL,
  PRIMARY KEY (cluster, identity)
) WITHOUT ROWID;
)";

void add_rejections_in(Store& store, std::string_view lines) {
  std::vector<Store::Values> rows;
  std::set<uint32_t> users;
  for (const auto& [uid, line_hash, rejection] : rejections_in(lines)) {
    rows.push_back({store.cluster(), uid, rejection.time, static_cast<int64_t>(line_hash),
                    rejection.request, rejection.rule, rejection.message});
    users.insert(uid);
  }
  store.run_for_rows("INSERT INTO rejections VALUES {} ON CONFLICT DO NOTHING", {}, rows);
  for (const uint32_t uid : users) {
    store.run(R"(DELETE FROM rejections WHERE cluster = ?1 AND uid = ?2 AND (time, line_hash) <= (
                   SELECT time, line_hash FROM rejections WHERE cluster = ?1 AND uid = ?2
                   ORDER BY time DESC, line_hash DESC LIMIT 1 OFFSET ?3))",
              {store.cluster(), uid, Rejection::kMostKept});
  }
}

}  // namespace

Schema rejections_schema() {
  return {.name = "index of rejections",
          .file = "rejections.db",
          .application_id = 0x53747752,  // "StwR"
          .needs_lease = false,
          .tables = {"rejections", "log_files", "rule_examples"},
          .steps = {{kRejectionTables}, {kExampleTable}}};
}

void RejectionIndex::set_log(std::string path) {
  const std::lock_guard lock(mutex_);
  log_path_ = std::move(path);
}

void RejectionIndex::write(const std::function<void(Store&)>& work) {
  if (!writer_) writer_ = storage_.writer(rejections_schema());
  writer_->write(work);
}

int64_t RejectionIndex::oldest_kept() const {
  return time_.milliseconds() - Milliseconds(std::chrono::days(Rejection::kDaysKept)).count();
}

/// Returns false if the time was too short.
bool RejectionIndex::read_file(Store& store, const LogFile& file, Clock::time_point deadline,
                               bool reads_older_lines) {
  std::optional<Span> before;
  if (const auto row =
          store.query("SELECT read_from, read_to FROM log_files WHERE cluster = ? AND identity = ?",
                      {store.cluster(), file.identity()});
      row->next())
    before = {row->integer(0), row->integer(1)};
  Span span = before.value_or(Span());
  if (!before) span.from = span.to = file.end_of_last_line();

  bool is_done = false;
  while (!is_done && time_.steady() < deadline) {
    std::string lines;
    if (!reads_older_lines) {
      lines = file.lines_after(span.to);
      span.to += std::ssize(lines);
    } else if (span.from <= file.size()) {  // Otherwise this is a copy that is still being made.
      lines = file.lines_before(span.from);
      span.from -= std::ssize(lines);
      if (time_of_first_line(lines).value_or(oldest_kept()) < oldest_kept()) span.from = 0;
    }
    add_rejections_in(store, lines);
    if (!lines.empty() && (!reads_older_lines || older_blocks_with_examples_-- > 0))
      store_examples(store, examples_in(lines));
    is_done = lines.empty();
  }
  if (!before || span.from != before->from || span.to != before->to)
    store.run(R"(INSERT INTO log_files VALUES (?, ?, ?, ?, ?) ON CONFLICT (cluster, identity)
                 DO UPDATE SET read_from = ?3, read_to = ?4, time = ?5)",
              {store.cluster(), file.identity(), span.from, span.to, time_.milliseconds()});
  return is_done;
}

bool RejectionIndex::read_log(Milliseconds duration) {
  const std::lock_guard lock(mutex_);
  if (log_path_.empty()) return true;
  std::vector<Fd> opened = LogFile::open_all(log_path_);
  std::vector<LogFile> files;
  if (const auto file = LogFile::of(last_log_)) files.push_back(*file);
  for (const Fd& each : opened) {
    if (const auto file = LogFile::of(each)) files.push_back(*file);
  }
  std::ranges::sort(files, std::greater(), &LogFile::changed);

  bool is_done = true;
  write([&](Store& store) {
    // The leader and the standby may read the same file. Together they would lock rows in different
    // orders. The first number is "StwR".
    if (storage_.is_postgres())
      store.run("SELECT pg_advisory_xact_lock(1400141650, hashtext(?))", {store.cluster()});
    const auto deadline = time_.steady() + duration;
    for (const bool reads_older_lines : {false, true}) {
      for (const LogFile& file : files)
        is_done = is_done && read_file(store, file, deadline, reads_older_lines);
    }
    if (const Day today = Day::of(time_.now()); std::exchange(pruned_on_, today) != today) {
      for (const char* table : {"rejections", "log_files", "rule_examples"})
        store.run(fmt::format("DELETE FROM {} WHERE cluster = ? AND time < ?", table),
                  {store.cluster(), oldest_kept()});
    }
  });
  if (is_done && !opened.empty()) last_log_ = std::move(opened.front());
  return is_done;
}

void RejectionIndex::require_log() {
  if (log_path_.empty())
    throw Error(
        "this cluster keeps no decision log; an administrator can set 'policy.log' in "
        "steward.yaml");
  // With PostgreSQL, the stewardd on the other controller's host may have read the log.
  bool has_log = last_log_.get() >= 0 || file_exists(log_path_);
  if (!has_log && storage_.is_postgres())
    write([&](Store& store) {
      has_log = store.integer("SELECT 1 FROM log_files WHERE cluster = ?", {store.cluster()}) != 0;
    });
  if (!has_log)
    throw Error(
        "stewardd finds no decision log at {}: either no job has been submitted yet, or slurmctld "
        "runs on another host",
        log_path_);
}

std::vector<RuleExample> RejectionIndex::examples_of(const std::string& rule) {
  read_log(Milliseconds(50));
  const std::lock_guard lock(mutex_);
  require_log();
  std::vector<RuleExample> found;
  write([&](Store& store) { found = stored_examples(store, rule); });
  return found;
}

RejectionList RejectionIndex::find(const RejectionQuery& query) {
  RejectionList list{.is_complete = read_log(Milliseconds(200))};
  const std::lock_guard lock(mutex_);
  require_log();
  write([&](Store& store) {
    const auto rows = store.query(
        R"(SELECT time, request, rule, message FROM rejections
           WHERE cluster = ? AND uid = ? AND time >= ? ORDER BY time DESC LIMIT ?)",
        {store.cluster(), query.uid, oldest_kept(), query.count});
    while (rows->next())
      list.rejections.push_back({rows->integer(0), rows->text(1), rows->text(2), rows->text(3)});
  });
  std::ranges::reverse(list.rejections);
  return list;
}

}  // namespace steward::decisions
