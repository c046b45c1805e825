#include "server/portal/overview/history_schema.h"

namespace steward::portal {
namespace {

/// Values are in millionths. The series '' has the seconds that a point covers, and the others have
/// their value times those seconds.
constexpr const char* kHistoryTables = R"(
CREATE TABLE points (
  cluster TEXT, graph TEXT, step INTEGER, time INTEGER, series TEXT, sum INTEGER NOT NULL,
  minimum INTEGER, maximum INTEGER, latest INTEGER,
  PRIMARY KEY (cluster, graph, step, time, series)
) WITHOUT ROWID;
)";

/// Version 1 kept no minimum and maximum. They are estimated from the finer points inside a point.
constexpr const char* kVersion2 = R"(
UPDATE sums SET sum = sum * min(step, {});
CREATE TABLE extremes (
  graph TEXT, step INTEGER, time INTEGER, series TEXT,
  least INTEGER NOT NULL, most INTEGER NOT NULL, last INTEGER NOT NULL,
  PRIMARY KEY (graph, step, time, series)
) WITHOUT ROWID;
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

constexpr const char* kVersion3 = R"(
{}
INSERT INTO points SELECT {}, graph, step, time, series, sum, least, most, last
  FROM sums LEFT JOIN extremes USING (graph, step, time, series);
DROP TABLE sums;
DROP TABLE extremes;
)";

}  // namespace

Schema history_schema(const std::string& cluster, Milliseconds interval) {
  const int64_t seconds_apart = std::max<int64_t>(interval.count() / 1000, 1);
  return {.name = "dashboard history",
          .file = "history.db",
          .application_id = 0x53747768,  // "Stwh"
          .tables = {"points"},
          .file_conversions = {fmt::format(fmt::runtime(kVersion2), seconds_apart),
                               fmt::format(fmt::runtime(kVersion3), kHistoryTables,
                                           sql_literal(cluster))},
          .steps = {{kHistoryTables}}};
}

}  // namespace steward::portal
