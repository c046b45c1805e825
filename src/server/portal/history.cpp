#include "server/portal/history.h"

#include <fcntl.h>

#include <cmath>
#include <set>
#include "core/store/migration.h"

namespace steward::portal {
namespace {

/// Values are in millionths. The series '' has the seconds that a point covers, and the others have
/// their value times those seconds.
constexpr const char* kVersion1 = R"(
CREATE TABLE sums (
  graph TEXT, step INTEGER, time INTEGER, series TEXT, sum INTEGER NOT NULL,
  PRIMARY KEY (graph, step, time, series)
) STRICT, WITHOUT ROWID;
)";

/// Version 1 kept no minimum and maximum. They are estimated from the finer points inside a point.
constexpr const char* kVersion2 = R"(
UPDATE sums SET sum = sum * min(step, {});
CREATE TABLE extremes (
  graph TEXT, step INTEGER, time INTEGER, series TEXT,
  least INTEGER NOT NULL, most INTEGER NOT NULL, last INTEGER NOT NULL,
  PRIMARY KEY (graph, step, time, series)
) STRICT, WITHOUT ROWID;
WITH steps(step) AS (VALUES (60), (300), (1800), (7200), (86400)),
means AS (
  SELECT whole.graph, whole.step, whole.time, whole.series, covered.step AS inner_step,
         covered.time AS inner_time, coalesce(part.sum, 0) / covered.sum AS mean
  FROM sums AS whole
  CROSS JOIN steps
  CROSS JOIN sums AS covered ON covered.graph = whole.graph AND covered.step = steps.step
    AND covered.time >= whole.time AND covered.time < whole.time + whole.step
    AND covered.series = ''
  LEFT JOIN sums AS part ON part.graph = covered.graph AND part.step = covered.step
    AND part.time = covered.time AND part.series = whole.series
  WHERE whole.series <> '' AND steps.step <= whole.step)
INSERT INTO extremes
SELECT graph, step, time, series, min(mean), max(mean), max(latest)
FROM (SELECT *, first_value(mean) OVER (PARTITION BY graph, step, time, series
                                        ORDER BY inner_time DESC, inner_step) AS latest
      FROM means)
GROUP BY graph, step, time, series;
)";

std::string created(const std::string& path) {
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

Store::Values extended(Store::Values values, const Store::Values& more) {
  values.insert(values.end(), more.begin(), more.end());
  return values;
}

/// One series over the points in which it appears.
struct SeriesTotal {
  SeriesSummary summary;
  double sum = 0;
  int64_t points = 0;
  int64_t last_point = 0;
};

}  // namespace

History::History(const std::string& path, Milliseconds interval)
    : writer_(created(path), Sqlite::Access::write) {
  const int64_t seconds_apart = std::max<int64_t>(interval.count() / 1000, 1);
  const Schema schema{"dashboard history",
                      0x53747768 /* "Stwh" */,
                      {kVersion1, fmt::format(fmt::runtime(kVersion2), seconds_apart)}};
  schema.migrate(writer_);
  // A power cut may then lose the last few samples, but never the file.
  writer_.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  reader_.emplace(path, Sqlite::Access::read);
}

void History::add_to_point(const Store::Values& point, Sample sample, int64_t seconds) {
  // A series is zero in every reading that lacks it, whether it came earlier or comes later.
  std::set<std::string> known;
  for (Store::Rows rows = writer_.query(
           "SELECT series FROM sums WHERE graph = ? AND step = ? AND time = ?", point);
       rows->next();)
    known.insert(rows->text(0));
  for (const std::string& series : known) sample.try_emplace(series, 0);
  sample.erase("");

  constexpr std::string_view kAdd =
      "INSERT INTO sums VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET sum = sum + excluded.sum";
  writer_.run(kAdd, extended(point, {"", seconds}));
  for (const auto& [series, real] : sample) {
    const int64_t value = std::llround(real * 1e6);
    const int64_t least = known.empty() || known.contains(series) ? value : 0;
    writer_.run(kAdd, extended(point, {series, value * seconds}));
    writer_.run(
        "INSERT INTO extremes VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
        "least = min(least, excluded.least), most = max(most, excluded.most), last = excluded.last",
        extended(point, {series, least, value, value}));
  }
}

void History::add(const std::string& graph, const Sample& sample, UnixTime first, UnixTime last) {
  for (const auto& [step, lifetime] : lifetimes()) {
    for (UnixTime start = first / step * step; start <= last; start += step)
      add_to_point({graph, step, start}, sample,
                   std::min(last + 1, start + step) - std::max(first, start));
    // The number of points limits this too. Otherwise a clock that is wrong for a moment would
    // delete the whole year.
    const UnixTime oldest = std::min(
        last - lifetime - step,
        writer_.integer("SELECT time FROM sums WHERE graph = ? AND step = ? AND series = '' "
                        "ORDER BY time DESC LIMIT 1 OFFSET ?",
                        {graph, step, lifetime / step + 1}));
    writer_.run("DELETE FROM sums WHERE graph = ? AND step = ? AND time < ?",
                {graph, step, oldest});
    writer_.run("DELETE FROM extremes WHERE graph = ? AND step = ? AND time < ?",
                {graph, step, oldest});
  }
}

void History::record(const metrics::Snapshot& snapshot, UnixTime time) {
  const std::lock_guard lock(writing_);
  writer_.transaction([&] {
    for (const Graph& graph : graphs()) {
      const auto sample = graph.is_hidden(snapshot) ? std::nullopt : graph.sample(snapshot);
      const UnixTime before = std::exchange(last_recorded_[graph.name], sample ? time : 0);
      // A reading stands for the time since the one before, unless there was a gap.
      const bool follows = before < time && time - before <= snapshot.seconds_until_stale();
      if (sample) add(std::string(graph.name), *sample, follows ? before + 1 : time, time);
    }
  });
}

Curves History::read(std::string_view graph, const Period& period, UnixTime now) {
  const int64_t count = period.seconds / period.step + 1;
  Curves curves{.first = (now / period.step - count + 1) * period.step,
                .step = period.step,
                .is_known = std::vector<bool>(count)};
  const std::lock_guard lock(reading_);
  Store::Rows rows = reader_->query(
      "SELECT time, series, sum, last IS NOT NULL, least, most, last "
      "FROM sums LEFT JOIN extremes USING (graph, step, time, series) "
      "WHERE graph = ? AND step = ? AND time BETWEEN ? AND ? ORDER BY time, series",
      {std::string(graph), period.step, curves.first, now});
  std::map<std::string, SeriesTotal> totals;
  SeriesTotal covered;
  for (double seconds = 1; rows->next();) {
    const int64_t point = (rows->integer(0) - curves.first) / period.step;
    const std::string series = rows->text(1);
    const auto sum = static_cast<double>(rows->integer(2));
    SeriesTotal& total = series.empty() ? covered : totals[series];
    total.sum += sum;
    total.last_point = point;
    const bool is_first = total.points++ == 0;
    if (series.empty()) {
      seconds = sum;
      curves.is_known[point] = true;
      continue;
    }
    const double mean = sum / seconds / 1e6;
    curves.series.try_emplace(series, count).first->second[point] = mean;
    const auto extreme = [&](int column) {
      return rows->integer(3) != 0 ? static_cast<double>(rows->integer(column)) / 1e6 : mean;
    };
    total.summary.least = is_first ? extreme(4) : std::min(total.summary.least, extreme(4));
    total.summary.most = std::max(total.summary.most, extreme(5));
    total.summary.last = extreme(6);
  }
  for (auto& [series, total] : totals) {
    if (total.points < covered.points) total.summary.least = 0;
    if (total.last_point < covered.last_point) total.summary.last = 0;
    total.summary.mean = total.sum / covered.sum / 1e6;
    curves.summaries[series] = total.summary;
  }
  return curves;
}

}  // namespace steward::portal
