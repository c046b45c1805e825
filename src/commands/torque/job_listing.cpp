#include "commands/torque/job_listing.h"

#include <fmt/core.h>

#include <array>

#include "commands/torque/job_attributes.h"
#include "commands/torque/job_terms.h"
#include "core/cli/layout.h"
#include "core/os/unix_users.h"

namespace steward::torque {
namespace {

using cli::FixedColumn;
using cli::row_text;
using enum FixedColumn::Fit;

// An id or a number is never truncated, because it would look like a different one.
constexpr auto kBrief =
    std::to_array<FixedColumn>({{19}, {16, cut}, {15, cut}, {8}, {1}, {15, cut}});
constexpr auto kWide = std::to_array<FixedColumn>({{20},
                                                   {8, cut},
                                                   {8, cut},
                                                   {20, cut},
                                                   {6},
                                                   {5, right},
                                                   {5, right},
                                                   {6, right},
                                                   {5},
                                                   {1},
                                                   {5, left, 3},
                                                   {}});

constexpr std::string_view kWideHeading = R"(
{}:
                                                                               Req'd  Req'd   Elap
Job ID               Username Queue    Jobname              SessID NDS   TSK   Memory Time  S Time
-------------------- -------- -------- -------------------- ------ ----- ----- ------ ----- - -----
)";

std::string hours_and_minutes(uint64_t minutes) {
  return fmt::format("{:02}:{:02}", minutes / 60, minutes % 60);
}

std::string count_text(uint64_t count) { return count == 0 ? "--" : std::to_string(count); }

std::string memory_text(uint64_t mebibytes, JobListing::Unit unit) {
  if (mebibytes == 0) return "--";
  if (unit == JobListing::Unit::megawords) return fmt::format("{}mw", (mebibytes + 7) / 8);
  if (unit == JobListing::Unit::gigabytes || mebibytes > 9999)
    return fmt::format("{}gb", (mebibytes + 1023) / 1024);
  return size_text(mebibytes);
}

std::string wide_text(const JobRecord& job, const JobListing& listing) {
  std::string hosts = listing.nodes == JobListing::Nodes::hidden ? "" : hosts_text(job);
  if (hosts.empty() && listing.nodes != JobListing::Nodes::hidden) hosts = "--";
  const bool is_below = listing.nodes == JobListing::Nodes::below;
  const uint64_t limit = job.minutes_allowed.value_or(kUnlimited);
  return row_text(kWide, {torque_id(job), cached_user_name(job.uid), job.partition, shown_name(job),
                          "--", count_text(job.node_count), count_text(job.cpus),
                          memory_text(job.memory, listing.unit),
                          limit == kUnlimited ? "--" : hours_and_minutes(limit),
                          state_letter(job, listing.now), hours_and_minutes(job.seconds_used / 60),
                          is_below ? std::string_view() : hosts}) +
         (is_below ? "   " + printable(hosts) + '\n' : "");
}

}  // namespace

std::string JobListing::heading(std::string_view host) const {
  if (form == Form::wide) return fmt::format(kWideHeading, host);
  if (form != Form::brief) return "";
  return row_text(kBrief, {"Job ID", "Jobname", "Username", "Time", "S", "Queue"});
}

std::string JobListing::text(const JobRecord& job) const {
  switch (form) {
    case Form::wide: return wide_text(job, *this);
    case Form::full: return full_text(job, now);
    case Form::xml: return xml_text(job, now);
    case Form::brief: break;
  }
  return row_text(kBrief, {torque_id(job), shown_name(job), cached_user_name(job.uid),
                           clock_text(job.seconds_used), state_letter(job, now), job.partition});
}

}  // namespace steward::torque
