#include "server/notify/outbox.h"

namespace steward::notify {

void enqueue(Store& store, const Channel& channel, const Message& message) {
  store.run(
      "INSERT INTO outbox (destination, topic, message_id, type, body) VALUES (?, ?, ?, ?, ?)",
      {channel.destination, channel.topic, message.id, message.type, message.body});
}

Batch waiting_in(Store& store, const Channel& channel, int64_t after, size_t limit) {
  const Store::Rows rows = store.query(
      "SELECT id, message_id, type, body FROM outbox WHERE destination = ? AND topic = ? AND id > "
      "? "
      "ORDER BY id LIMIT ?",
      {channel.destination, channel.topic, after, static_cast<int64_t>(limit)});
  Batch batch;
  while (rows->next()) {
    batch.ids.push_back(rows->integer(0));
    batch.messages.push_back({rows->text(1), rows->text(2), rows->text(3)});
  }
  return batch;
}

void remove_from_outbox(Store& store, int64_t id) {
  store.run("DELETE FROM outbox WHERE id = ?", {id});
}

int64_t outbox_size(Store& store) { return store.integer("SELECT count(*) FROM outbox"); }

}  // namespace steward::notify
