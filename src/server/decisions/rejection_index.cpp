#include "server/decisions/rejection_index.h"

#include <fcntl.h>

#include <set>

#include "core/base/error.h"
#include "core/store/migration.h"
#include "server/decisions/log_lines.h"

namespace steward::decisions {
namespace {

constexpr const char* kRejectionTables = R"(
CREATE TABLE rejections (
  uid INTEGER, time INTEGER, line_hash INTEGER,
  request TEXT NOT NULL, rule TEXT NOT NULL, message TEXT NOT NULL,
  PRIMARY KEY (uid, time, line_hash)
) WITHOUT ROWID;
CREATE TABLE files (
  identity INTEGER PRIMARY KEY, read_from INTEGER NOT NULL, read_to INTEGER NOT NULL,
  time INTEGER NOT NULL
);
)";

}  // namespace

void RejectionIndex::set_log(std::string path) {
  const std::lock_guard lock(mutex_);
  log_path_ = std::move(path);
}

Sqlite& RejectionIndex::store() {
  if (store_) return *store_;
  const std::string path = directory_ + "/rejections.db";
  make_directory(directory_);
  open_file(path, O_WRONLY | O_CREAT, 0600);
  Sqlite opened(path, Sqlite::Access::write);
  opened.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  Schema{"index of rejections", 0x53747752, {kRejectionTables}}.migrate(opened);
  return store_.emplace(std::move(opened));
}

int64_t RejectionIndex::oldest_kept() const {
  return time_.milliseconds() - Milliseconds(std::chrono::days(Rejection::kDaysKept)).count();
}

void RejectionIndex::add(std::string_view lines) {
  std::set<uint32_t> users;
  for (const auto& [uid, line_hash, rejection] : rejections_in(lines)) {
    store().run("INSERT OR IGNORE INTO rejections VALUES (?, ?, ?, ?, ?, ?)",
                {uid, rejection.time, static_cast<int64_t>(line_hash), rejection.request,
                 rejection.rule, rejection.message});
    users.insert(uid);
  }
  for (const uint32_t uid : users) {
    store().run(R"(DELETE FROM rejections WHERE uid = ?1 AND (time, line_hash) <= (
                     SELECT time, line_hash FROM rejections WHERE uid = ?1
                     ORDER BY time DESC, line_hash DESC LIMIT 1 OFFSET ?2))",
                {uid, Rejection::kMostKept});
  }
}

/// Returns false if the time was too short.
bool RejectionIndex::read_file(const LogFile& file, Clock::time_point deadline,
                               bool reads_older_lines) {
  std::optional<Span> before;
  if (const auto row = store().query("SELECT read_from, read_to FROM files WHERE identity = ?",
                                     {file.identity()});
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
    add(lines);
    is_done = lines.empty();
  }
  if (!before || span.from != before->from || span.to != before->to)
    store().run("REPLACE INTO files VALUES (?, ?, ?, ?)",
                {file.identity(), span.from, span.to, time_.milliseconds()});
  return is_done;
}

bool RejectionIndex::read_log(Milliseconds duration) {
  const std::lock_guard lock(mutex_);
  if (log_path_.empty()) return true;
  const auto deadline = time_.steady() + duration;
  std::vector<Fd> opened = LogFile::open_all(log_path_);
  std::vector<LogFile> files;
  if (const auto file = LogFile::of(last_log_)) files.push_back(*file);
  for (const Fd& each : opened) {
    if (const auto file = LogFile::of(each)) files.push_back(*file);
  }
  std::ranges::sort(files, std::greater(), &LogFile::changed);

  bool is_done = true;
  store().transaction([&] {
    for (const bool reads_older_lines : {false, true}) {
      for (const LogFile& file : files)
        is_done = is_done && read_file(file, deadline, reads_older_lines);
    }
    if (const Day today = Day::of(time_.now()); std::exchange(pruned_on_, today) != today) {
      store().run("DELETE FROM rejections WHERE time < ?", {oldest_kept()});
      store().run("DELETE FROM files WHERE time < ?", {oldest_kept()});
    }
  });
  if (is_done && !opened.empty()) last_log_ = std::move(opened.front());
  return is_done;
}

RejectionList RejectionIndex::find(const RejectionQuery& query) {
  RejectionList list{.is_complete = read_log(Milliseconds(200))};
  const std::lock_guard lock(mutex_);
  if (log_path_.empty())
    throw Error(
        "this cluster keeps no decision log; an administrator can set 'policy.log' in "
        "steward.yaml");
  if (last_log_.get() < 0 && !file_exists(log_path_))
    throw Error(
        "stewardd finds no decision log at {}: either no job has been submitted yet, or slurmctld "
        "runs on another host",
        log_path_);
  const auto rows = store().query(
      "SELECT time, request, rule, message FROM rejections WHERE uid = ? AND time >= ? ORDER BY "
      "time DESC LIMIT ?",
      {query.uid, oldest_kept(), query.count});
  while (rows->next())
    list.rejections.push_back({rows->integer(0), rows->text(1), rows->text(2), rows->text(3)});
  std::ranges::reverse(list.rejections);
  return list;
}

}  // namespace steward::decisions
