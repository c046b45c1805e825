#include "server/fleet/history/accounting_follower.h"

#include "server/fleet/history/lost_jobs.h"
#include "server/fleet/history/outages.h"
#include "server/fleet/history/schema.h"

namespace steward::fleet {
namespace {

constexpr const char* kTask = "fleet history";

UnixTime read_position(Store& store, const std::string& name, UnixTime fallback) {
  return static_cast<UnixTime>(parse_number(read_value(store, name)).value_or(fallback));
}

}  // namespace

std::map<std::string, std::string> AccountingFollower::take_black_holes() {
  const std::lock_guard lock(mutex_);
  return std::exchange(black_holes_, {});
}

feed::RunConsumer::Position AccountingFollower::begin_round(slurm::Database& database,
                                                            UnixTime now) {
  constexpr int kRoundsForOutages = 10;
  now_ = now;
  if (polled_ != 0) {
    // After a failure the count stays, so the next round tries again.
    if (rounds_ % kRoundsForOutages == 0) follow_outages(database);
    ++rounds_;
  }
  Position position;
  writer_.write([&](Store& store) {
    position = {read_position(store, "runs followed", now),
                read_position(store, "earliest run", now)};
    if (position.earliest >= now) write_value(store, "earliest run", std::to_string(now));
  });
  position.followed = std::max(position.followed, position.earliest);
  return position;
}

void AccountingFollower::follow_outages(slurm::Database& database) {
  // The controller sends its records late after an outage of slurmdbd.
  constexpr int64_t kOverlap = 24 * 3600;
  constexpr int64_t kFirstHistory = 90 * kOverlap;
  const UnixTime polled = polled_;
  UnixTime followed = 0;
  writer_.write([&](Store& store) {
    followed = read_position(store, "outages followed", now_ - kFirstHistory);
  });
  std::vector<NodeOutage> outages = database.outages_since(std::min(followed, now_) - kOverlap);
  writer_.write([&](Store& store) {
    merge_outages(store, std::move(outages), polled);
    write_value(store, "outages followed", std::to_string(polled));
  });
}

void AccountingFollower::on_runs(slurm::Database& /*database*/, const std::vector<JobRun>& runs) {
  for (const JobRun& run : runs) finder_.add(run, now_);
  writer_.write([&](Store& store) { add_events(store, find_lost_jobs(store, runs)); });
}

void AccountingFollower::end_round(std::optional<UnixTime> followed) {
  // Failures from before a drain say nothing about a node that has been resumed since.
  writer_.write([&](Store& store) {
    for (const NodeOutage& outage :
         read_outages(store, "", now_ - BlackHoleFinder::kFailureWindow, now_))
      finder_.clear(outage.node, outage.ended == 0 ? now_ : outage.ended);
  });
  const std::vector<BlackHoleFinder::Found> holes = finder_.take(now_);
  std::vector<NodeEvent> events;
  for (const auto& [node, victims, evidence] : holes) {
    events.push_back({node, std::ranges::max(victims, {}, &JobRun::end).end,
                      NodeEvent::Kind::black_hole, evidence, FaultClass::person});
    for (const JobRun& run : victims) events.push_back(lost_job_event(node, run));
  }
  writer_.write([&](Store& store) {
    add_events(store, events);
    if (followed) write_value(store, "runs followed", std::to_string(*followed));
  });
  problems_.set(kTask, "");
  const std::lock_guard lock(mutex_);
  for (const auto& hole : holes) black_holes_[hole.node] = hole.evidence;
}

void AccountingFollower::on_error(const std::string& error) { problems_.set(kTask, error); }

}  // namespace steward::fleet
