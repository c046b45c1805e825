#include "server/feed/follower.h"

#include "core/base/error.h"
#include "server/feed/slices.h"

namespace steward::feed {
namespace {

constexpr std::chrono::hours kBetweenSweeps{1};
/// After this much time in one round, a consumer continues in the next. So a consumer that is far
/// behind does not delay the others for long.
constexpr std::chrono::seconds kTimePerRound{20};
constexpr size_t kMostIdsAtOnce = 1000;

/// A controller that is down may have records in its saved state.
bool has_controller_sent_all(slurm::Client& slurm) {
  try {
    return slurm.statistics().slurmdbd_queue == 0;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Milliseconds Follower::interval() const {
  Milliseconds shortest = Milliseconds::max();
  for (const Consumer& consumer : consumers_)
    shortest = std::min(shortest, consumer.calls->interval());
  return shortest;
}

Milliseconds Follower::waiting_for() const {
  const Clock::time_point since = waiting_since_;
  return std::chrono::duration_cast<Milliseconds>(std::max(since, time_.steady()) - since);
}

template <class Call>
void Follower::call(Consumer& consumer, const Call& call) {
  if (!consumer.is_active) return;
  const Clock::time_point began = time_.steady();
  try {
    start_waiting();
    call(*consumer.calls);
    consumer.time_used += time_.steady() - began;
  } catch (const std::exception& error) {
    consumer.is_active = false;
    consumer.pass.reset();
    consumer.calls->on_error(error.what());
  }
}

bool Follower::round() {
  for (Consumer& consumer : consumers_) {
    consumer.is_active = true;
    consumer.time_used = {};
  }
  const UnixTime now = time_.now();
  try {
    read(has_controller_sent_all(slurm_) ? std::optional(now) : std::nullopt);
  } catch (const std::exception& error) {
    for (Consumer& consumer : consumers_)
      call(consumer, [&](RunConsumer& /*calls*/) { throw Error("{}", error.what()); });
  }
  waiting_since_ = Clock::time_point::max();
  return std::ranges::any_of(consumers_,
                             [](const Consumer& each) { return each.pass.has_value(); });
}

void Follower::read(std::optional<UnixTime> all_arrived_by) {
  start_waiting();
  const std::unique_ptr<slurm::Database> database = slurm_.connect();
  const std::vector<JobRun> running = database->running();
  const UnixTime now = time_.now();
  for (Consumer& consumer : consumers_) {
    call(consumer, [&](RunConsumer& calls) {
      const auto position = calls.begin_round(*database, now);
      consumer.is_active = position.has_value();
      if (!position) return;
      begin_pass(consumer, *position, now, all_arrived_by);
      calls.on_runs(*database, running);
    });
  }
  read_ended_runs(*database, now);
  for (Consumer& consumer : consumers_) {
    call(consumer, [&](RunConsumer& calls) {
      read_open_runs(*database, running, calls);
      end_round(consumer, now);
    });
  }
  std::erase_if(incomplete_, [&](const auto& entry) {
    return std::abs(now - entry.second.first_seen) > 2 * kSweepSeconds;
  });
}

void Follower::begin_pass(Consumer& consumer, const RunConsumer::Position& position, UnixTime now,
                          std::optional<UnixTime> all_arrived_by) {
  consumer.followed = std::min(position.followed, now);
  if (consumer.pass && !position.needs_sweep) return;
  const bool is_sweep = position.needs_sweep || time_.steady() >= consumer.next_sweep;
  const UnixTime first = std::min(consumer.followed - (is_sweep ? kSweepSeconds : kOverlapSeconds),
                                  oldest_awaited_end(now));
  consumer.pass = {std::max(first, position.earliest), all_arrived_by, is_sweep};
}

void Follower::read_ended_runs(slurm::Database& database, UnixTime now) {
  const auto is_reading = [](const Consumer& each) {
    return each.is_active && each.time_used < kTimePerRound;
  };
  for (Slices slices{.last = now};;) {
    UnixTime first = now + 1;
    for (const Consumer& consumer : consumers_) {
      if (is_reading(consumer)) first = std::min(first, consumer.pass->next);
    }
    if (first > now) return;
    // After a jump in time, the size of the last slice says nothing about the next.
    if (first != slices.first) slices = {.first = first, .last = now};

    start_waiting();
    std::vector<JobRun> ended = slices.next(database);
    remove_incomplete(ended, now);
    for (Consumer& consumer : consumers_) {
      if (!is_reading(consumer) || consumer.pass->next >= slices.first) continue;
      std::vector<JobRun> wanted;
      // The first slice of a consumer can start earlier than its window.
      std::ranges::copy_if(ended, std::back_inserter(wanted), [&](const JobRun& run) {
        return run.end == 0 || run.end >= consumer.pass->next;
      });
      consumer.pass->next = slices.first;
      call(consumer, [&](RunConsumer& calls) { calls.on_runs(database, wanted); });
    }
  }
}

/// Keeps an incomplete record back for a minute, in which Slurm usually completes it.
void Follower::remove_incomplete(std::vector<JobRun>& runs, UnixTime now) {
  std::erase_if(runs, [&](const JobRun& run) {
    if (!run.is_incomplete()) {
      if (!incomplete_.empty()) incomplete_.erase(run.key());
      return false;
    }
    Incomplete& record =
        incomplete_.try_emplace(run.key(), Incomplete{now, std::max(run.end, run.submit)})
            .first->second;
    return record.is_awaited =
               record.is_awaited && std::abs(now - record.first_seen) < JobRun::kSecondsToComplete;
  });
}

UnixTime Follower::oldest_awaited_end(UnixTime now) const {
  UnixTime oldest = now;
  for (const auto& [key, record] : incomplete_) {
    // After an hour the record must have been deleted, or it would have been read again.
    if (record.is_awaited && now - record.first_seen < 3600) oldest = std::min(oldest, record.end);
  }
  return oldest;
}

void Follower::read_open_runs(slurm::Database& database, const std::vector<JobRun>& running,
                              RunConsumer& consumer) {
  std::set<RunKey> wanted = consumer.open_runs();
  for (const JobRun& run : running) wanted.erase(run.key());
  std::set<RunKey> missing = wanted;
  for (auto next = wanted.begin(); next != wanted.end();) {
    std::vector<int64_t> ids;
    for (; next != wanted.end() && ids.size() < kMostIdsAtOnce; ++next) ids.push_back(next->job_id);
    start_waiting();
    std::vector<JobRun> runs = database.runs_of(ids);
    std::erase_if(runs, [&](const JobRun& run) { return missing.erase(run.key()) == 0; });
    consumer.on_runs(database, runs);
  }
  if (!missing.empty()) consumer.on_missing(missing);
}

void Follower::end_round(Consumer& consumer, UnixTime now) {
  std::optional<UnixTime> followed;
  if (consumer.pass->next > now) {
    const Pass pass = *std::exchange(consumer.pass, std::nullopt);
    if (pass.is_sweep) consumer.next_sweep = time_.steady() + kBetweenSweeps;
    // The position must not pass a record that is kept back, or a crash could lose that record.
    if (pass.followed)
      followed = std::max(consumer.followed, std::min(*pass.followed, oldest_awaited_end(now)));
  }
  consumer.calls->end_round(followed);
}

}  // namespace steward::feed
