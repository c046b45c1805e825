#include "dashboard/history.h"

#include <fcntl.h>

#include <cmath>

namespace steward::dashboard {
namespace {

constexpr int64_t kApplicationId = 0x53747768;  // "Stwh"

constexpr const char* kSchema = R"(
-- The series '' counts the samples in a point, and the others add them up, in millionths.
CREATE TABLE sums (
  graph TEXT, step INTEGER, time INTEGER, series TEXT, sum INTEGER NOT NULL,
  PRIMARY KEY (graph, step, time, series)
) STRICT, WITHOUT ROWID;
)";

std::string made(const std::string& path) {
  open_file(path, O_WRONLY | O_CREAT, 0600);
  return path;
}

/// How long the points of each step are kept.
std::map<int64_t, int64_t> lifetimes() {
  std::map<int64_t, int64_t> seconds;
  for (const Period& period : periods())
    seconds[period.step] = std::max(seconds[period.step], period.seconds);
  return seconds;
}

}  // namespace

History::History(const std::string& path) : writer_(made(path), Sql::Access::write) {
  writer_.transaction([&] {
    if (writer_.integer("SELECT count(*) FROM sqlite_schema") == 0) {
      writer_.run_script(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {};",
                                     kSchema, kApplicationId, kFormatVersion));
    }
    if (writer_.integer("PRAGMA application_id") != kApplicationId)
      throw Error("{} is not the dashboard's history", path);
    if (const int64_t version = writer_.integer("PRAGMA user_version"); version != kFormatVersion)
      throw Error("{} is of version {}, and this release reads {}", path, version, kFormatVersion);
  });
  // A power cut may then lose the last few samples, but never the file.
  writer_.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  reader_.emplace(path, Sql::Access::read);
}

void History::add(std::string_view graph, const Sample& sample, UnixTime since, UnixTime time) {
  constexpr std::string_view kAdd =
      "INSERT INTO sums VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET sum = sum + excluded.sum";
  const std::string name(graph);
  for (const auto& [step, lifetime] : lifetimes()) {
    // Readings may be further apart than points.
    for (int64_t point = std::min(since / step + 1, time / step); point <= time / step; ++point) {
      writer_.run(kAdd, {name, step, point * step, "", int64_t{1}});
      for (const auto& [series, value] : sample)
        writer_.run(kAdd, {name, step, point * step, series, int64_t{std::llround(value * 1e6)}});
    }
    // By count too, or a clock that was wrong for a moment would wipe out the year.
    writer_.run(
        "DELETE FROM sums WHERE graph = ?1 AND step = ?2 AND time < min(?3, (SELECT time FROM sums "
        "WHERE graph = ?1 AND step = ?2 AND series = '' ORDER BY time DESC LIMIT 1 OFFSET ?4))",
        {name, step, time - lifetime - step, lifetime / step + 1});
  }
}

void History::record(const metrics::Snapshot& snapshot, UnixTime time) {
  const int64_t longest_pause = snapshot.interval.count() / 1000 * 3 / 2;
  const std::lock_guard lock(writing_);
  writer_.transaction([&] {
    for (const Graph& graph : graphs()) {
      const auto sample = graph.is_hidden(snapshot) ? std::nullopt : graph.sample(snapshot);
      const UnixTime last = std::exchange(last_recorded_[graph.name], sample ? time : 0);
      if (sample) add(graph.name, *sample, time - last <= longest_pause ? last : time, time);
    }
  });
}

Curves History::read(std::string_view graph, const Period& period, UnixTime now) {
  const int64_t count = period.seconds / period.step + 1;
  Curves curves{.first = (now / period.step - count + 1) * period.step,
                .step = period.step,
                .is_known = std::vector<bool>(count)};
  const std::lock_guard lock(reading_);
  Sql::Rows rows = reader_->query(
      "SELECT time, series, sum FROM sums WHERE graph = ? AND step = ? AND time BETWEEN ? AND ? "
      "ORDER BY time, series",
      {std::string(graph), period.step, curves.first, now});
  for (double samples = 1; rows.next();) {
    const int64_t point = (rows.integer(0) - curves.first) / period.step;
    const auto sum = static_cast<double>(rows.integer(2));
    if (std::string series = rows.text(1); series.empty()) {
      samples = sum;
      curves.is_known[point] = true;
    } else {
      curves.series.try_emplace(std::move(series), count).first->second[point] =
          sum / samples / 1e6;
    }
  }
  return curves;
}

}  // namespace steward::dashboard
