#include "server/portal/sessions.h"

#include "core/http/credential.h"
#include "core/os/random.h"

namespace steward::portal {
namespace {

void remove_stored(Store& store, const std::string& digest) {
  store.run("DELETE FROM portal_sessions WHERE cluster = ? AND digest = ?",
            {store.cluster(), digest});
}

}  // namespace

Strings Sessions::surplus(const ByDigest& all, uint32_t uid) const {
  const UnixTime now = time_.now();
  Strings digests;
  std::multimap<UnixTime, std::string> own;
  for (const auto& [digest, holder] : all) {
    if (holder.expires <= now) {
      digests.push_back(digest);
    } else if (holder.uid == uid) {
      own.emplace(holder.expires, digest);
    }
  }
  if (own.size() >= kMostForAUser) digests.push_back(own.begin()->second);
  return digests;
}

std::string Sessions::make_link(uint32_t uid) {
  const std::lock_guard lock(mutex_);
  for (const std::string& digest : surplus(links_, uid)) links_.erase(digest);
  std::string secret = random_token();
  links_[http::sha256(secret)] = {uid, time_.now() + kSecondsOfALink};
  return secret;
}

std::optional<uint32_t> Sessions::use_link(std::string_view secret) {
  const std::lock_guard lock(mutex_);
  const auto link = links_.extract(http::sha256(secret));
  if (!link || link.mapped().expires <= time_.now()) return std::nullopt;
  return link.mapped().uid;
}

Sessions::ByDigest& Sessions::sessions() {
  if (sessions_) return *sessions_;
  ByDigest stored;
  writer_.write([&](Store& store) {
    const Store::Rows row = store.query(
        "SELECT digest, uid, expires FROM portal_sessions WHERE cluster = ?", {store.cluster()});
    while (row->next())
      stored[row->text(0)] = {static_cast<uint32_t>(row->integer(1)), row->integer(2)};
  });
  return sessions_.emplace(std::move(stored));
}

std::string Sessions::begin(uint32_t uid) {
  std::string token = random_token() + random_token();
  const std::string digest = http::sha256(token);
  const Holder holder{uid, time_.now() + kSecondsOfASession};
  std::unique_lock lock(mutex_);
  const Strings removed = surplus(sessions(), uid);
  for (const std::string& each : removed) sessions().erase(each);
  sessions()[digest] = holder;
  lock.unlock();  // Other features share the writer, so it may be slow.
  writer_.write([&](Store& store) {
    for (const std::string& each : removed) remove_stored(store, each);
    store.run("INSERT INTO portal_sessions VALUES (?, ?, ?, ?)",
              {store.cluster(), digest, uid, holder.expires});
  });
  return token;
}

std::optional<uint32_t> Sessions::user_of(std::string_view token) {
  const std::lock_guard lock(mutex_);
  const auto found = sessions().find(http::sha256(token));
  if (found == sessions().end() || found->second.expires <= time_.now()) return std::nullopt;
  return found->second.uid;
}

void Sessions::end(std::string_view token) {
  const std::string digest = http::sha256(token);
  std::unique_lock lock(mutex_);
  sessions().erase(digest);
  lock.unlock();
  writer_.write([&](Store& store) { remove_stored(store, digest); });
}

}  // namespace steward::portal
