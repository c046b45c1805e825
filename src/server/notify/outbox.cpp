#include "server/notify/outbox.h"

namespace steward::billing {

void enqueue(Sql& sql, Lane lane, const notify::Message& message) {
  sql.run("INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?)",
          {static_cast<int64_t>(lane), message.id, message.type, message.body});
}

Waiting waiting_in(Sql& sql, Lane lane, int64_t after, size_t most) {
  Sql::Rows rows = sql.query(
      "SELECT id, message_id, type, body FROM outbox WHERE is_end = ? AND id > ? ORDER BY id LIMIT "
      "?",
      {static_cast<int64_t>(lane), after, static_cast<int64_t>(most)});
  Waiting waiting;
  while (rows.next()) {
    waiting.places.push_back(rows.integer(0));
    waiting.messages.push_back({rows.text(1), rows.text(2), rows.text(3)});
  }
  return waiting;
}

void remove_from_outbox(Sql& sql, int64_t place) {
  sql.run("DELETE FROM outbox WHERE id = ?", {place});
}

int64_t outbox_size(Sql& sql) { return sql.integer("SELECT count(*) FROM outbox"); }

}  // namespace steward::billing
