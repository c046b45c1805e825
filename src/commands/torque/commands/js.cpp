// js, and mj, which is js for one's own jobs.
#include <unistd.h>

#include <array>
#include <map>
#include <tuple>

#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "commands/torque/pattern.h"
#include "core/os/unix_users.h"
#include "slurm/api/installation.h"
#include "slurm/client/records.h"

namespace steward::torque {
namespace {

using cli::FixedColumn;
using enum FixedColumn::Fit;

constexpr auto kJsOptions = std::to_array<Option>({
    {"-r", "", "Show only running jobs"},
    {"-n", "", "Truncate lines to 65 characters"},
    {"-g", "GROUPS", "Show only jobs of users whose primary group is one of these"},
    {"-gu", "USER", "Like -g, with this user's primary group"},
});

constexpr auto kJsColumns = std::to_array<FixedColumn>(
    {{16}, {8}, {8}, {10, cut}, {6, right}, {3, right, 2}, {1}, {10, right, 2}, {}});
constexpr std::string_view kJsHeading =
    "                                                                        Alloc\n"
    "Job ID           Username Queue    Jobname    SessID NDS  S Elap Time   nodes\n"
    "---------------- -------- -------- ---------- ------ ---  - ----------  -----\n";

struct Selection {
  std::vector<uid_t> owners;
  std::vector<Pattern> patterns;
};

/// As squeue writes it.
std::string elapsed_text(int64_t seconds) {
  if (seconds < 3600) return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  if (seconds < 86400)
    return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  return fmt::format("{}-{}", seconds / 86400, clock_text(seconds % 86400));
}

class GroupFilter {
 public:
  explicit GroupFilter(const Arguments& arguments) {
    const std::string names = join(arguments.all("-g"), ",");
    for (const std::string_view name : split(names, ",")) {
      const auto group = find_group(std::string(name));
      if (!group) throw Error("there is no group {}", excerpt(name));
      groups_.push_back(*group);
    }
    for (const std::string& name : arguments.all("-gu")) {
      const auto user = find_user(name);
      if (!user) throw Error("there is no user {}", excerpt(name));
      groups_.push_back(user->gid);
    }
  }

  bool passes(uid_t uid) {
    if (groups_.empty()) return true;
    if (!cache_.contains(uid)) {
      const auto user = find_user(uid);
      cache_[uid] = user && contains(groups_, user->gid);
    }
    return cache_[uid];
  }

 private:
  std::vector<gid_t> groups_;
  std::map<uid_t, bool> cache_;
};

void show(const Arguments& arguments, const Selection& selection) {
  GroupFilter groups(arguments);
  const bool only_running = arguments.has("-r");
  slurm::JobFilter filter{.is_last_question = true};
  if (selection.owners.size() == 1 && selection.patterns.empty()) filter.uid = selection.owners[0];
  std::vector<std::tuple<size_t, JobRecord::Place, std::string>> rows;
  slurm::start_client();
  slurm::for_each_job(filter, [&, now = unix_time()](const JobRecord& job) {
    const std::string_view state = state_letter(job, now);
    if (job.is_over() || (only_running && state != "R") || !groups.passes(job.uid)) return;
    std::string row =
        cli::row_text(kJsColumns, {job.label(), cached_user_name(job.uid), job.partition, job.name,
                                   "--", std::to_string(job.node_count), state,
                                   elapsed_text(job.seconds_used), job.nodes});
    const auto is_in_row = [&](const Pattern& pattern) { return pattern.is_found_in(trim(row)); };
    if ((selection.owners.empty() && selection.patterns.empty()) ||
        contains(selection.owners, job.uid) || std::ranges::any_of(selection.patterns, is_in_row))
      rows.emplace_back(std::string_view("RSQHWE").find(state), job.place(), std::move(row));
  });
  std::ranges::sort(rows);

  const size_t width = arguments.has("-n") ? 65 : std::string::npos;
  const auto print = [&](std::string_view lines) {
    for (const std::string_view line : lines_of(lines))
      cli::print(std::string(cli::first_characters(line, width)) + '\n');
  };
  print(kJsHeading);
  for (const auto& row : rows) print(std::get<std::string>(row));
}

int js(const Arguments& arguments) {
  Selection selection;
  for (const std::string& word : arguments.operands)
    selection.patterns.emplace_back(word, Pattern::Case::ignored);
  show(arguments, selection);
  return 0;
}

int mj(const Arguments& arguments) {
  Selection selection;
  if (arguments.operands.empty()) selection.owners.push_back(geteuid());
  for (const std::string& word : arguments.operands) {
    if (const auto user = find_user(word)) {
      selection.owners.push_back(user->uid);
    } else {
      selection.patterns.emplace_back(word, Pattern::Case::ignored);
    }
  }
  show(arguments, selection);
  cli::print("\n");
  return 0;
}

}  // namespace

extern const Command kJs{
    .program = {"js", "js [-r] [-n] [-g GROUPS] [-gu USER] [PATTERN...]"},
    .about =
        "Shows the queue, running jobs first. With regular expressions, shows only the rows that\n"
        "contain a match. Case is ignored.",
    .options = kJsOptions,
    .run = js};

extern const Command kMj{
    .program = {"mj", "mj [-r] [-n] [USER|PATTERN...]"},
    .about =
        "Shows your jobs in the format of js. With arguments, shows the jobs of these users and\n"
        "the rows that match these patterns.",
    .options = kJsOptions,
    .run = mj};

}  // namespace steward::torque
