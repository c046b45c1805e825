#include "server/fleet/history/schema.h"

namespace steward::fleet {
namespace {

constexpr std::string_view kFleetTables = R"(
CREATE TABLE fleet_values (
  cluster TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (cluster, name)
);

CREATE TABLE fleet_boots (
  cluster TEXT, node TEXT, boot_time INTEGER NOT NULL, PRIMARY KEY (cluster, node)
) WITHOUT ROWID;

-- A row for each reason that a node has had. `ended` is 0 while it has that reason.
CREATE TABLE fleet_outages (
  id INTEGER PRIMARY KEY, cluster TEXT NOT NULL, node TEXT NOT NULL, began INTEGER NOT NULL,
  ended INTEGER NOT NULL, is_down INTEGER NOT NULL, reason TEXT NOT NULL, uid INTEGER NOT NULL
);
CREATE INDEX fleet_outages_of_node ON fleet_outages (cluster, node, began);
CREATE INDEX fleet_outages_by_end ON fleet_outages (cluster, ended);

-- All other events. `kind` is a NodeEvent::Kind, and `fault` a FaultClass.
CREATE TABLE fleet_events (
  id INTEGER PRIMARY KEY, cluster TEXT NOT NULL, node TEXT NOT NULL, time INTEGER NOT NULL,
  kind INTEGER NOT NULL, text TEXT NOT NULL, fault INTEGER NOT NULL
);
CREATE UNIQUE INDEX fleet_events_of_node ON fleet_events (cluster, node, time, kind, text);
CREATE INDEX fleet_events_by_time ON fleet_events (cluster, time);
)";

}  // namespace

const Schema& fleet_schema() {
  static const Schema kSchema{
      .name = "fleet",
      .file = "fleet.db",
      .application_id = 0x53747746,  // "StwF"
      .is_durable = true,
      .tables = {"fleet_values", "fleet_boots", "fleet_outages", "fleet_events"},
      .steps = {{std::string(kFleetTables)}}};
  return kSchema;
}

void add_events(Store& store, std::span<const NodeEvent> events) {
  std::vector<Store::Values> rows;
  rows.reserve(events.size());
  for (const NodeEvent& event : events)
    rows.push_back({store.cluster(), event.node, event.time, static_cast<int64_t>(event.kind),
                    std::string(truncate(printable(event.text), NodeEvent::kLongestText)),
                    static_cast<int64_t>(event.fault)});
  store.run_for_rows(R"(INSERT INTO fleet_events (cluster, node, time, kind, text, fault) VALUES {}
                        ON CONFLICT DO NOTHING)",
                     {}, rows);
}

std::string read_value(Store& store, const std::string& name) {
  const Store::Rows row = store.query(
      "SELECT value FROM fleet_values WHERE cluster = ? AND name = ?", {store.cluster(), name});
  return row->next() ? row->text(0) : "";
}

void write_value(Store& store, const std::string& name, std::string text) {
  store.run(R"(INSERT INTO fleet_values VALUES (?, ?, ?)
               ON CONFLICT (cluster, name) DO UPDATE SET value = excluded.value)",
            {store.cluster(), name, std::move(text)});
}

}  // namespace steward::fleet
