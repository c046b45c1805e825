#include "commands/torque/queue_listing.h"

#include <fmt/core.h>

#include <array>

#include "commands/torque/job_terms.h"
#include "core/cli/layout.h"

namespace steward::torque {
namespace {

using cli::FixedColumn;
using cli::row_text;
using enum FixedColumn::Fit;

constexpr FixedColumn kCount{5, right};
constexpr auto kStatus = std::to_array<FixedColumn>({{16, cut},
                                                     kCount,
                                                     kCount,
                                                     kCount,
                                                     kCount,
                                                     kCount,
                                                     kCount,
                                                     kCount,
                                                     kCount,
                                                     kCount,
                                                     kCount,
                                                     {1}});
constexpr auto kLimits = std::to_array<FixedColumn>({{16, cut},
                                                     {6, centre},
                                                     {8, centre},
                                                     {8, centre},
                                                     {4, right, 2},
                                                     {3, right},
                                                     {3, right},
                                                     {2, left, 2},
                                                     {3}});
constexpr auto kServer = std::to_array<FixedColumn>(
    {{16}, kCount, kCount, kCount, kCount, kCount, kCount, kCount, kCount, kCount, {10}});
constexpr auto kTotals = std::to_array<FixedColumn>({{46}, kCount, kCount});

constexpr std::string_view kStatusHeading =
    "Queue              Max   Tot   Ena   Str   Que   Run   Hld   Wat   Trn   Ext T\n"
    "----------------   ---   ---   ---   ---   ---   ---   ---   ---   ---   --- -\n";
constexpr std::string_view kLimitsHeading =
    "Queue            Memory CPU Time Walltime Node  Run Que Lm State\n"
    "---------------- ------ -------- -------- ----  --- --- -- -----\n";

std::string_view yes_or_no(bool is_so) { return is_so ? "yes" : "no"; }

}  // namespace

uint64_t QueueListing::Counts::in(std::string_view states) const {
  uint64_t sum = 0;
  for (const char state : states) sum += by_state.contains(state) ? by_state.at(state) : 0;
  return sum;
}

QueueListing::Counts QueueListing::counts_of(const PartitionRecord& partition) const {
  return counts_.contains(partition.name) ? counts_.at(partition.name) : Counts();
}

void QueueListing::count(const JobRecord& job, UnixTime now) {
  const char state = state_letter(job, now)[0];
  bool is_listed = false;
  for (const std::string_view name : split(job.partition, ",")) {
    counts_[std::string(name)].by_state[state] += job.count();
    is_listed |= std::ranges::find(partitions_, name, &PartitionRecord::name) != partitions_.end();
  }
  if (is_listed) totals_.by_state[state] += job.count();
}

std::string QueueListing::status_text() const {
  std::string text(kStatusHeading);
  for (const PartitionRecord& queue : partitions_) {
    const Counts counts = counts_of(queue);
    text +=
        row_text(kStatus, {queue.name, "0", counts.text("QRSHWE"), yes_or_no(queue.accepts_jobs),
                           yes_or_no(queue.starts_jobs), counts.text("Q"), counts.text("RS"),
                           counts.text("H"), counts.text("W"), "0", counts.text("E"),
                           queue.accepts_jobs && queue.starts_jobs ? "E" : "D"});
  }
  return text;
}

std::string QueueListing::full_text() const {
  std::string text;
  for (const PartitionRecord& queue : partitions_) {
    text += fmt::format(
        "Queue:\t{}\n\tqueue_type = Execution\n\tresources_default.nodes = {}\n\tenabled = {}\n"
        "\tstarted = {}\n\n",
        queue.name, queue.node_count, yes_or_no(queue.accepts_jobs), yes_or_no(queue.starts_jobs));
  }
  return text;
}

std::string QueueListing::server_text(const std::string& name, bool is_full) const {
  const Counts& all = totals_;
  if (is_full) {
    return fmt::format(
        "Server: {}\n\tserver_state = Active\n\ttotal_jobs = {}\n\tstate_count = Transit:0 "
        "Queued:{} "
        "Held:{} Waiting:{} Running:{} Exiting:{} Complete:{}\n\n",
        name, all.text("QRSHWEC"), all.text("Q"), all.text("H"), all.text("W"), all.text("RS"),
        all.text("E"), all.text("C"));
  }
  return row_text(kServer, {"Server", "Max", "Tot", "Que", "Run", "Hld", "Wat", "Trn", "Ext", "Com",
                            "Status"}) +
         row_text(kServer, {"----------------", "---", "---", "---", "---", "---", "---", "---",
                            "---", "---", "----------"}) +
         row_text(kServer,
                  {name, "0", all.text("QRSHWEC"), all.text("Q"), all.text("RS"), all.text("H"),
                   all.text("W"), "0", all.text("E"), all.text("C"), "Active"});
}

std::string QueueListing::limits_text() const {
  std::string text(kLimitsHeading);
  for (const PartitionRecord& queue : partitions_) {
    const Counts counts = counts_of(queue);
    text += row_text(
        kLimits,
        {queue.name, "--", "--",
         queue.most_minutes == kUnlimited ? "--" : clock_text(queue.most_minutes * 60),
         queue.most_nodes == kUnlimited ? "--" : std::to_string(queue.most_nodes),
         counts.text("RS"), counts.text("QHW"), "--",
         fmt::format("{} {}", queue.accepts_jobs ? 'E' : 'D', queue.starts_jobs ? 'R' : 'S')});
  }
  return text + row_text(kTotals, {"", "-----", "-----"}) +
         row_text(kTotals, {"", totals_.text("RS"), totals_.text("QHW")});
}

}  // namespace steward::torque
