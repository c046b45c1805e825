#include "core/store/lease.h"

#include <unistd.h>

#include "core/base/hash.h"
#include "core/os/host.h"
#include "core/store/migration.h"

namespace steward {
namespace {

// A lease is the advisory lock (1400141668, a hash of the cluster). The first number is "Stwd".

/// The session that holds the lock ?1.
constexpr std::string_view kHolder = R"(
SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 2
  AND classid = 1400141668 AND objid::bigint = ?1
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))";

}  // namespace

Lease::Lease(const DatabaseLogin& login, const std::string& cluster, Milliseconds longest_silence)
    : longest_silence_(longest_silence),
      lock_number_(static_cast<int64_t>(stable_hash(cluster) % 0x7fff'ffff) + 1),
      writer_(login, Postgres::Role::only_writer, cluster),
      heartbeat_(login, Postgres::Role::reader, cluster) {
  create_own_schema(writer_);
}

void Lease::require_same_cluster(const Strings& controllers) {
  controllers_ = join(controllers, " ");
  const Store::Rows last =
      writer_.query("SELECT controllers FROM leaders WHERE cluster = ?", {writer_.cluster()});
  const std::string theirs = last->next() ? last->text(0) : "";
  const auto is_ours = [&](std::string_view host) { return contains(controllers, host); };
  if (theirs.empty() || std::ranges::any_of(split(theirs, " "), is_ours)) return;
  throw Error(
      "{} has a cluster named {} with other controllers: {}. Each cluster needs its own "
      "ClusterName. If only this cluster's controllers have changed, run this in the database: "
      "DELETE FROM steward.leaders WHERE cluster = {}",
      writer_.name(), writer_.cluster(), theirs, sql_literal(writer_.cluster()));
}

bool Lease::try_acquire() {
  if (is_acquired_) return true;
  session_ = writer_.integer(
      "SELECT pg_backend_pid() WHERE pg_try_advisory_lock(1400141668, ?::int)", {lock_number_});
  if (session_ == 0) {
    end_holder_if_silent();
    return false;
  }
  writer_.run(
      "INSERT INTO leaders VALUES (?1, ?2, 0) ON CONFLICT (cluster) DO UPDATE SET process = ?2",
      {writer_.cluster(), fmt::format("process {} on {}", getpid(), short_host_name())});
  if (!controllers_.empty())
    writer_.run("UPDATE leaders SET controllers = ? WHERE cluster = ?",
                {controllers_, writer_.cluster()});
  last_beat_ = Clock::now();
  is_acquired_ = true;
  beating_.emplace("heartbeat", [this] { return beat(); });
  return true;
}

/// Only this host's steady clock is used, so the clocks of the hosts need not agree.
void Lease::end_holder_if_silent() {
  const Store::Rows leader = writer_.query(
      "SELECT process, heartbeat FROM leaders WHERE cluster = ?", {writer_.cluster()});
  const bool is_known = leader->next();
  holder_ = is_known ? leader->text(0) : "another process";
  const std::pair seen(writer_.integer(kHolder, {lock_number_}), is_known ? leader->integer(1) : 0);
  if (std::exchange(last_seen_, seen) != seen || seen.first == 0) {
    last_change_ = Clock::now();
  } else if (Clock::now() - last_change_ > longest_silence_) {
    writer_.run("SELECT pg_terminate_backend(?::int)", {seen.first});
  }
}

Milliseconds Lease::beat() {
  static const std::string kBeat = fmt::format(
      "UPDATE leaders SET heartbeat = heartbeat + 1 WHERE cluster = ?2 AND ?3 IN ({}) RETURNING 1",
      kHolder);
  if (is_lost()) return Worker::kUntilWoken;
  try {
    const Clock::time_point began = Clock::now();
    if (heartbeat_.integer(kBeat, {lock_number_, heartbeat_.cluster(), session_}) == 0)
      is_lost_ = true;
    last_beat_ = began;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): is_lost() notices if this goes on
  }
  return longest_silence_ / 15;
}

bool Lease::is_lost() const {
  if (is_acquired_ && Clock::now() - last_beat_.load() > longest_silence_) is_lost_ = true;
  return is_lost_;
}

bool Lease::is_still_held() {
  try {
    write([](Store&) {});
  } catch (const Error&) {
    is_lost_ = true;
  }
  return !is_lost_;
}

void Lease::write(const std::function<void(Store&)>& work) {
  const std::lock_guard lock(mutex_);
  if (!is_acquired_ || is_lost())
    throw Error("{}: this process no longer has the right to write", writer_.name());
  try {
    writer_.transaction([&] { work(writer_); });
  } catch (...) {
    if (!writer_.is_connected()) is_lost_ = true;
    throw;
  }
}

}  // namespace steward
