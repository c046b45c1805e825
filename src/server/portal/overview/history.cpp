#include "server/portal/overview/history.h"

#include <cmath>

#include "server/portal/overview/history_schema.h"

namespace steward::portal {
namespace {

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

/// `point` has the cluster, the graph, the step and the time.
void add_to_point(Store& store, const Store::Values& point, Sample sample, int64_t seconds) {
  struct Stored {
    int64_t sum = 0;
    int64_t least = 0;
    int64_t most = 0;
  };
  std::map<std::string, Stored> known;
  for (Store::Rows rows = store.query(R"(SELECT series, sum, minimum, maximum FROM points
           WHERE cluster = ? AND graph = ? AND step = ? AND time = ?)",
                                      point);
       rows->next();)
    known[rows->text(0)] = {rows->integer(1), rows->integer(2), rows->integer(3)};
  // A series is zero in every reading that lacks it, whether it came earlier or comes later.
  const bool is_first = known.empty();
  for (const auto& [series, stored] : known) sample.try_emplace(series, 0);
  sample.erase("");

  std::vector<Store::Values> rows{extended(point, {"", known[""].sum + seconds, {}, {}, {}})};
  for (const auto& [series, real] : sample) {
    const int64_t value = std::llround(real * 1e6);
    const Stored before = is_first ? Stored{0, value, value} : known[series];
    rows.push_back(
        extended(point, {series, before.sum + value * seconds, std::min(before.least, value),
                         std::max(before.most, value), value}));
  }
  store.run_for_rows(R"(INSERT INTO points VALUES {}
      ON CONFLICT (cluster, graph, step, time, series) DO UPDATE SET sum = excluded.sum,
      minimum = excluded.minimum, maximum = excluded.maximum, latest = excluded.latest)",
                     {}, rows);
}

/// The sample stands for the seconds from `first` to `last`, both included.
void add_sample(Store& store, const std::string& graph, const Sample& sample, UnixTime first,
                UnixTime last) {
  for (const auto& [step, lifetime] : lifetimes()) {
    const Store::Values curve{store.cluster(), graph, step};
    for (UnixTime start = first / step * step; start <= last; start += step)
      add_to_point(store, extended(curve, {start}), sample,
                   std::min(last + 1, start + step) - std::max(first, start));
    // The number of points limits this too. Otherwise a clock that is wrong for a moment would
    // delete the whole year.
    const UnixTime oldest = std::min(
        last - lifetime - step,
        store.integer(R"(SELECT time FROM points WHERE cluster = ? AND graph = ? AND step = ?
                         AND series = '' ORDER BY time DESC LIMIT 1 OFFSET ?)",
                      extended(curve, {lifetime / step + 1})));
    store.run("DELETE FROM points WHERE cluster = ? AND graph = ? AND step = ? AND time < ?",
              extended(curve, {oldest}));
  }
}

}  // namespace

History::History(Storage& storage, Milliseconds interval) {
  const Schema schema = history_schema(storage.cluster(), interval);
  writer_ = storage.writer(schema);
  reader_ = storage.reader(schema);
}

void History::record(const metrics::Snapshot& snapshot, UnixTime time) {
  writer_->write([&](Store& store) {
    for (const Graph& graph : graphs()) {
      const auto sample = graph.is_hidden(snapshot) ? std::nullopt : graph.sample(snapshot);
      const UnixTime before = std::exchange(last_recorded_[graph.name], sample ? time : 0);
      // A reading stands for the time since the one before, unless there was a gap.
      const bool follows = before < time && time - before <= snapshot.seconds_until_stale();
      if (sample)
        add_sample(store, std::string(graph.name), *sample, follows ? before + 1 : time, time);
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
      R"(SELECT time, series, sum, CASE WHEN latest IS NULL THEN 0 ELSE 1 END, minimum, maximum, latest
         FROM points WHERE cluster = ? AND graph = ? AND step = ? AND time BETWEEN ? AND ?
         ORDER BY time, series)",
      {reader_->cluster(), std::string(graph), period.step, curves.first, now});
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
