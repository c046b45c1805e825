#include "server/notify/announced.h"

namespace steward::notify {
namespace {

std::vector<Store::Values> rows_of(const Items& items, const Store::Values& before = {}) {
  std::vector<Store::Values> rows;
  for (const std::string& item : items) rows.emplace_back(before).emplace_back(item);
  return rows;
}

}  // namespace

Items announced_items(Store& store, Topic topic) {
  const Store::Rows rows = store.query("SELECT item FROM announced WHERE cluster = ? AND topic = ?",
                                       {store.cluster(), name_of(topic)});
  Items items;
  while (rows->next()) items.insert(rows->text(0));
  return items;
}

std::optional<UnixTime> time_announced(Store& store, Topic topic, const std::string& item) {
  const Store::Rows row =
      store.query("SELECT time FROM announced WHERE cluster = ? AND topic = ? AND item = ?",
                  {store.cluster(), name_of(topic), item});
  return row->next() ? std::optional(row->integer(0)) : std::nullopt;
}

Items announced_among(Store& store, Topic topic, const Items& items) {
  Items found;
  store.run_for_rows("SELECT item FROM announced WHERE cluster = ? AND topic = ? AND item IN ({})",
                     {store.cluster(), name_of(topic)}, rows_of(items),
                     [&](const Store::Cursor& row) { found.insert(row.text(0)); });
  return found;
}

void add_announced(Store& store, Topic topic, const Items& items, UnixTime now) {
  store.run_for_rows(
      "INSERT INTO announced (cluster, topic, time, item) VALUES {} ON CONFLICT DO NOTHING", {},
      rows_of(items, {store.cluster(), name_of(topic), now}));
}

void remove_announced(Store& store, Topic topic, const Items& items) {
  store.run_for_rows("DELETE FROM announced WHERE cluster = ? AND topic = ? AND item IN ({})",
                     {store.cluster(), name_of(topic)}, rows_of(items));
}

void remove_announced_before(Store& store, Topic topic, UnixTime time) {
  store.run("DELETE FROM announced WHERE cluster = ? AND topic = ? AND time < ?",
            {store.cluster(), name_of(topic), time});
}

}  // namespace steward::notify
