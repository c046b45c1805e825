#include <array>
#include <cmath>

#include "commands/torque/command.h"
#include "commands/torque/node_map.h"
#include "commands/torque/occupancy.h"
#include "commands/torque/pattern.h"
#include "core/os/unix_users.h"
#include "slurm/api/host_list.h"
#include "slurm/api/installation.h"
#include "slurm/client/inventory.h"
#include "slurm/client/nodes.h"
#include "slurm/client/records.h"

namespace steward::torque {
namespace {

using cli::FixedColumn;
using enum FixedColumn::Fit;

constexpr std::array kJeOptions{Option{"-n", "", "Group by node instead of by job"}};

constexpr auto kJeColumns = std::to_array<FixedColumn>(
    {{12, left, 2}, {8, left, 2}, {6, right, 2}, {4, right, 2}, {5, right, 2}, {}});
constexpr std::string_view kJeHeading =
    "Job ID        Username  Node    Load on node\n"
    "------------  --------  ------  -------------------------------\n";

struct Row {
  const JobRecord* job;
  const NodeRecord* node;
};

bool matches(const Pattern& pattern, const JobRecord& job) {
  return pattern.is_found_in(
             fmt::format("{};R;{};{}", job.label(), cached_user_name(job.uid), job.nodes)) ||
         pattern.is_found_in(join(slurm::expand_hosts(job.nodes), ","));
}

std::string text_of(const Row& row) {
  const NodeRecord& node = *row.node;
  const double load = node.load.value_or(0);
  const std::string busy(std::min(static_cast<uint64_t>(load), node.cpus), '@');
  return cli::row_text(
      kJeColumns,
      {row.job->label(), cached_user_name(row.job->uid), node.name,
       node.load ? fmt::format("{:.1f}", load) : "--",
       node.load ? fmt::format("{}%", std::lround(load * 100 / static_cast<double>(node.cpus)))
                 : "--",
       fmt::format("|{:{}}|", busy, node.cpus)});
}

int je(const Arguments& arguments) {
  if (arguments.operands.size() > 1) throw UsageError("give one pattern at most");
  const Pattern pattern(join(arguments.operands, ""));
  const bool is_by_node = arguments.has("-n");
  slurm::start_client();
  std::vector<JobRecord> jobs = Occupancy::load();
  std::erase_if(jobs, [&](const JobRecord& job) { return !matches(pattern, job); });
  const Occupancy occupancy(jobs);
  Inventory inventory = slurm::load_inventory();
  std::ranges::sort(inventory.nodes, is_before, &NodeRecord::name);

  std::vector<Row> rows;
  for (const NodeRecord& node : inventory.nodes) {
    for (const Occupant& occupant : occupancy.of(node.name)) rows.push_back({occupant.job, &node});
  }
  if (!is_by_node)
    std::ranges::sort(rows, {}, [](const Row& row) { return std::pair(row.job, row.node); });
  for (const Row* last = nullptr; const Row& row : rows) {
    if (last == nullptr) {
      cli::print(kJeHeading);
    } else if (is_by_node ? last->node != row.node : last->job != row.job) {
      cli::print(std::string(63, '-') + '\n');
    }
    cli::print(text_of(row));
    last = &row;
  }
  return 0;
}

}  // namespace

extern const Command kJe{
    .program = {.name = "je", .synopsis = "je [-n] <pattern>", .usage_status = 1},
    .about =
        "Shows the load on the nodes of running jobs. With a regular expression, shows only the "
        "jobs\n"
        "whose id, user or nodes contain a match.",
    .options = kJeOptions,
    .run = je};

}  // namespace steward::torque
