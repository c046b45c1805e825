#include "server/notify/outbox.h"

namespace steward::notify {

constexpr int64_t kLongestDelay = 4 * 3600;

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

Batch waiting_in(Store& store, const Channel& channel, int64_t after, size_t limit, UnixTime now) {
  // A later time was stored while the clock was ahead.
  const UnixTime latest = now == 0 ? std::numeric_limits<UnixTime>::max() : now + kLongestDelay;
  const Store::Rows rows = store.query(
      R"(SELECT id, message_id, type, body FROM outbox
         WHERE cluster = ? AND destination = ? AND topic = ? AND id > ?
           AND (retry_at <= ? OR retry_at > ?)
         ORDER BY id LIMIT ?)",
      {store.cluster(), channel.destination, channel.topic, after, now, latest,
       static_cast<int64_t>(limit)});
  Batch batch;
  while (rows->next()) {
    batch.ids.push_back(rows->integer(0));
    batch.messages.push_back({rows->text(1), rows->text(2), rows->text(3)});
  }
  return batch;
}

void remove_from_outbox(Store& store, const std::vector<int64_t>& ids) {
  store.run_for_rows("DELETE FROM outbox WHERE id IN ({})", {}, rows_of_ids(ids));
}

int64_t outbox_size(Store& store) {
  return store.integer("SELECT count(*) FROM outbox WHERE cluster = ?", {store.cluster()});
}

bool is_mail_waiting(Store& store, const std::string& topic, const std::string& tag) {
  return store.integer("SELECT 1 FROM outbox WHERE cluster = ? AND topic = ? AND message_id LIKE ?",
                       {store.cluster(), topic, tag + '%'}) != 0;
}

Strings destinations_in_outbox(Store& store) {
  Strings names;
  for (const Store::Rows rows = store.query(
           "SELECT DISTINCT destination FROM outbox WHERE cluster = ?", {store.cluster()});
       rows->next();)
    names.push_back(rows->text(0));
  return names;
}

bool postpone(Store& store, int64_t id, const std::string& refusal, UnixTime now) {
  const UnixTime stored = store.integer("SELECT refused_since FROM outbox WHERE id = ?", {id});
  const UnixTime since = stored == 0 ? now : std::min(stored, now);
  if (now - since > kSecondsToTry) {
    remove_from_outbox(store, {id});
    return false;
  }
  store.run("UPDATE outbox SET refused_since = ?, refusal = ?, retry_at = ? WHERE id = ?",
            {since, refusal, now + std::clamp<int64_t>(now - since, 60, kLongestDelay), id});
  return true;
}

std::string first_refusal(Store& store, const Channel& channel) {
  const Store::Rows row = store.query(
      R"(SELECT refusal FROM outbox
         WHERE cluster = ? AND destination = ? AND topic = ? AND refused_since > 0 ORDER BY id LIMIT 1)",
      {store.cluster(), channel.destination, channel.topic});
  return row->next() ? row->text(0) : "";
}

void end_postponements(Store& store) {
  store.run("UPDATE outbox SET retry_at = 0 WHERE cluster = ? AND retry_at > 0", {store.cluster()});
}

}  // namespace steward::notify
