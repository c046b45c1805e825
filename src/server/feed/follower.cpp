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

/// False if the controller is down, because its saved state may hold records that it has not sent.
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
  for (const Reader& reader : readers_) shortest = std::min(shortest, reader.consumer->interval());
  return shortest;
}

Milliseconds Follower::waiting_for() const {
  const Clock::time_point since = waiting_since_;
  return std::chrono::duration_cast<Milliseconds>(std::max(since, time_.steady()) - since);
}

template <class Work>
void Follower::run_for(Reader& reader, const Work& work) {
  if (!reader.is_active) return;
  const Clock::time_point began = time_.steady();
  try {
    start_waiting();
    work(*reader.consumer);
  } catch (const std::exception& error) {
    fail(reader, error.what());
  } catch (...) {
    fail(reader, "an exception of an unknown type");
  }
  reader.time_used += time_.steady() - began;
}

/// The pass is kept, so the next round continues at the slice that failed.
void Follower::fail(Reader& reader, const std::string& error) {
  reader.is_active = false;
  reader.has_failed = true;
  reader.consumer->on_error(error);
}

bool Follower::round(Consumers which) {
  for (Reader& reader : readers_) {
    reader.is_active = which == Consumers::all || reader.pass || reader.has_failed ||
                       time_.steady() >= reader.next_round;
    if (reader.is_active) reader.next_round = time_.steady() + reader.consumer->interval();
    reader.has_failed = false;
    reader.time_used = {};
  }
  const UnixTime now = time_.now();
  try {
    read(has_controller_sent_all(slurm_) ? std::optional(now) : std::nullopt);
  } catch (const std::exception& error) {
    for (Reader& reader : readers_) {
      if (!reader.has_failed) fail(reader, error.what());
    }
  }
  waiting_since_ = Clock::time_point::max();
  return std::ranges::any_of(readers_,
                             [](const Reader& each) { return each.pass && !each.has_failed; });
}

void Follower::read(std::optional<UnixTime> all_arrived_by) {
  start_waiting();
  const std::unique_ptr<slurm::Database> database = slurm_.connect();
  const auto wants_runs = [](const Reader& each) {
    return each.is_active && each.consumer->wants_runs();
  };
  const std::vector<JobRun> running =
      std::ranges::any_of(readers_, wants_runs) ? database->running() : std::vector<JobRun>();
  const UnixTime now = time_.now();
  for (Reader& reader : readers_) {
    run_for(reader, [&](RunConsumer& consumer) {
      const RunConsumer::Position position = consumer.begin_round(*database, now);
      reader.is_active = consumer.wants_runs();
      if (!reader.is_active) {
        reader.pass.reset();
        return;
      }
      begin_pass(reader, position, now, all_arrived_by);
      consumer.on_runs(*database, running);
    });
  }
  read_ended_runs(*database, now);
  for (Reader& reader : readers_) {
    run_for(reader, [&](RunConsumer& consumer) {
      read_open_runs(*database, running, consumer);
      end_round(reader, now);
    });
  }
  std::erase_if(incomplete_since_, [&](const auto& entry) {
    return std::abs(now - entry.second) > 2 * kSweepSeconds;
  });
}

void Follower::begin_pass(Reader& reader, const RunConsumer::Position& position, UnixTime now,
                          std::optional<UnixTime> all_arrived_by) {
  reader.position = std::min(position.followed, now);
  if (reader.pass && !position.needs_sweep) return;
  const bool is_sweep = position.needs_sweep || time_.steady() >= reader.next_sweep;
  const UnixTime first = std::min(reader.position - (is_sweep ? kSweepSeconds : kOverlapSeconds),
                                  reader.oldest_withheld);
  reader.pass = {std::max(first, position.earliest), all_arrived_by, is_sweep};
}

void Follower::read_ended_runs(slurm::Database& database, UnixTime now) {
  const auto is_reading = [](const Reader& each) {
    return each.is_active && each.time_used < kTimePerRound;
  };
  for (Slices slices{.last = now};;) {
    UnixTime first = kNever;
    for (const Reader& reader : readers_) {
      if (is_reading(reader)) first = std::min(first, reader.pass->next);
    }
    if (first > now) return;
    // After a jump in time, the size of the last slice says nothing about the next.
    if (first != slices.first) slices = {.first = first, .last = now};

    const Clock::time_point began = time_.steady();
    start_waiting();
    const std::vector<JobRun> ended = slices.next(database);
    const Clock::duration query_time = time_.steady() - began;
    for (Reader& reader : readers_) {
      if (!is_reading(reader) || reader.pass->next >= slices.first) continue;
      reader.time_used += query_time;
      run_for(reader, [&](RunConsumer& /*consumer*/) {
        deliver(database, ended, reader, now);
        reader.pass->next = slices.first;
      });
    }
  }
}

void Follower::deliver(slurm::Database& database, const std::vector<JobRun>& ended, Reader& reader,
                       UnixTime now) {
  Pass& pass = *reader.pass;
  std::vector<JobRun> wanted;
  for (const JobRun& run : ended) {
    // A slice that was read for another consumer can start before this pass does.
    if (run.end != 0 && run.end < pass.next) continue;
    if (is_withheld(run, now)) {
      pass.oldest_withheld = std::min(pass.oldest_withheld, std::max(run.end, run.submit));
    } else {
      wanted.push_back(run);
    }
  }
  reader.consumer->on_runs(database, wanted);
}

/// An incomplete record is withheld for a minute, in which Slurm usually completes it.
bool Follower::is_withheld(const JobRun& run, UnixTime now) {
  if (!run.is_incomplete()) return false;
  const UnixTime since = incomplete_since_.try_emplace(run.key(), now).first->second;
  return std::abs(now - since) < JobRun::kSecondsToComplete;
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

void Follower::end_round(Reader& reader, UnixTime now) {
  std::optional<UnixTime> position;
  if (reader.pass->next > now) {
    const Pass pass = *std::exchange(reader.pass, std::nullopt);
    reader.oldest_withheld = pass.oldest_withheld;
    if (pass.is_sweep) reader.next_sweep = time_.steady() + kBetweenSweeps;
    // The position must not pass a withheld record, or a crash could lose that record.
    if (pass.position)
      position = std::max(reader.position, std::min(*pass.position, pass.oldest_withheld));
  }
  reader.consumer->end_round(position);
}

}  // namespace steward::feed
