#include "server/notify/outbox.h"

namespace steward::notify {

void enqueue(Store& store, const Channel& channel, std::span<const Message> messages) {
  std::vector<Store::Values> rows;
  rows.reserve(messages.size());
  for (const Message& message : messages)
    rows.push_back({store.cluster(), channel.destination, channel.topic, message.id, message.type,
                    message.body});
  store.run_for_rows(
      "INSERT INTO outbox (cluster, destination, topic, message_id, type, body) VALUES {}", {},
      rows);
}

Batch waiting_in(Store& store, const Channel& channel, int64_t after, size_t limit) {
  const Store::Rows rows = store.query(
      R"(SELECT id, message_id, type, body FROM outbox
         WHERE cluster = ? AND destination = ? AND topic = ? AND id > ? ORDER BY id LIMIT ?)",
      {store.cluster(), channel.destination, channel.topic, after, static_cast<int64_t>(limit)});
  Batch batch;
  while (rows->next()) {
    batch.ids.push_back(rows->integer(0));
    batch.messages.push_back({rows->text(1), rows->text(2), rows->text(3)});
  }
  return batch;
}

void remove_from_outbox(Store& store, const std::vector<int64_t>& ids) {
  std::vector<Store::Values> rows;
  rows.reserve(ids.size());
  for (const int64_t id : ids) rows.push_back({id});
  store.run_for_rows("DELETE FROM outbox WHERE id IN ({})", {}, rows);
}

int64_t outbox_size(Store& store) {
  return store.integer("SELECT count(*) FROM outbox WHERE cluster = ?", {store.cluster()});
}

}  // namespace steward::notify
