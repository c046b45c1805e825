#include <array>

#include "commands/torque/command.h"
#include "commands/torque/node_map.h"
#include "commands/torque/occupancy.h"
#include "commands/torque/pattern.h"
#include "core/config/config_files.h"
#include "core/os/unix_users.h"
#include "slurm/api/installation.h"
#include "slurm/client/inventory.h"
#include "slurm/client/records.h"

namespace steward::torque {
namespace {

constexpr std::array kGnodesOptions{
    Option{"--layout", "FILE", "Draw each node after its name in this text file [$GNODES_LAYOUT]"}};

void mark(NodeMap& map, const std::vector<Pattern>& terms) {
  const auto is_named = [&](std::string_view name) {
    return std::ranges::any_of(terms,
                               [&](const Pattern& term) { return term.matches_whole(name); });
  };
  const auto is_wanted = [&](const Occupant& occupant) {
    const JobRecord& job = *occupant.job;
    return is_named(cached_user_name(job.uid)) || is_named(job.label()) ||
           is_named(std::to_string(job.id)) || is_named(std::to_string(job.place().first));
  };
  const std::vector<JobRecord> jobs = Occupancy::load();
  const Occupancy occupancy(jobs);
  for (const NodeRecord& node : map.inventory.nodes) {
    if (is_named(node.name) || std::ranges::any_of(occupancy.of(node.name), is_wanted))
      map.marked.insert(node.name);
  }
}

int gnodes(const Arguments& arguments) {
  const std::vector<Pattern> terms(arguments.operands.begin(), arguments.operands.end());
  const Pattern hidden("^(?:" + environment_or("GNODES_IGNORE", "$") + ')');
  const std::string path = arguments.last("--layout").value_or(environment_or("GNODES_LAYOUT", ""));
  const std::string layout =
      path.empty() ? "" : TextFile::decode(path, read_file(path, ConfigFiles::kLargestFile)).text;
  slurm::start_client();
  NodeMap map{.inventory = slurm::load_inventory(), .palette = cli::Palette::for_stdout()};
  std::erase_if(map.inventory.partitions,
                [&](const auto& each) { return hidden.is_found_in(each.name); });
  if (!terms.empty()) mark(map, terms);
  cli::print(path.empty() ? map.boxes(cli::screen_width()) : map.over(layout));
  return 0;
}

}  // namespace

extern const Command kGnodes{.program = {"gnodes", "gnodes [--layout FILE] [TERM...]"},
                             .about = R"(
Draws each node, with the memory that is left and a character for each CPU:

  .  free                  O  allocated and busy     ?  allocated; load unknown
  _  allocated but idle    !  overloaded                a blank: takes no new jobs

An unused node shows DOWN if it is out of service, and RESV if it is reserved.

A term is a regular expression for a whole node name, job id or user. Matching nodes are
highlighted, or marked with * where there is no colour. Partitions whose names begin with
a match of $GNODES_IGNORE are left out.)",
                             .options = kGnodesOptions,
                             .run = gnodes};

}  // namespace steward::torque
