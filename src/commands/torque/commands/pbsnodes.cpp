#include <array>
#include <thread>

#include "commands/torque/command.h"
#include "commands/torque/job_terms.h"
#include "commands/torque/occupancy.h"
#include "core/model/gres.h"
#include "slurm/api/host_list.h"
#include "slurm/api/installation.h"
#include "slurm/client/inventory.h"
#include "slurm/client/nodes.h"
#include "slurm/client/records.h"

namespace steward::torque {
namespace {

constexpr auto kPbsnodesOptions = std::to_array<Option>({
    {"-a --all", "", "Show every node (the default)"},
    {"-l --list", "", "List only the nodes that are down or offline, one on each line"},
    {"-n --note", "", "With -l, also show each node's note"},
    {"-o --offline", "", "Set the nodes offline: running jobs finish, and no new jobs start"},
    {"-c --clear -r --reset", "", "Put the nodes back in service"},
    {"-N --setnote", "TEXT", "Set the note that says why the nodes are offline"},
});

std::string state_of(const NodeRecord& node) {
  using enum NodeClass;
  switch (node.kind) {
    case allocated: return node.allocated_cpus < node.usable_cpus ? "free" : "job-exclusive";
    case idle: return "free";
    case reserved: return "reserve";
    case draining:
    case drained:
    case maintenance: return "offline";
    case future: return "state-unknown";
    default: return node.is_drained ? "down,offline" : "down";
  }
}

/// As in Torque, the numbers count slots, and are not those of the cores.
std::string jobs_text(const std::vector<Occupant>& occupants) {
  Strings items;
  for (uint32_t slot = 0; const auto& [job, cpus] : occupants) {
    items.push_back(cpus <= 1 ? fmt::format("{}/{}", slot, torque_id(*job))
                              : fmt::format("{}-{}/{}", slot, slot + cpus - 1, torque_id(*job)));
    slot += cpus;
  }
  return join(items, ",");
}

std::string status_text(const NodeRecord& node, UnixTime time) {
  std::string text = fmt::format("rectime={0},state={1},slurmstate={2},size={3}kb:{3}kb", time,
                                 state_of(node), node.state, node.temporary_disk * 1024);
  if (!node.gres.empty()) text += ",gres=" + node.gres;
  if (!node.reason.empty()) text += fmt::format(",message=\"{}\"", node.reason);
  text += fmt::format(
      ",ncpus={},boards={},sockets={},cores={},threads={},availmem={}mb,opsys={},arch={}",
      node.cpus, node.boards, node.sockets, node.cores_per_socket, node.threads_per_core,
      node.memory, node.system, node.architecture);
  return node.load ? fmt::format("{},loadave={:.2f}", text, *node.load) : text;
}

std::string block_text(const NodeRecord& node, const Occupancy& occupancy, UnixTime time) {
  std::string text = node.name + '\n';
  const auto add = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) text += fmt::format("    {} = {}\n", key, printable(value));
  };
  const auto devices = [&](std::string_view kind) {
    const uint64_t count = node_gres_count(node.gres, kind);
    return count == 0 ? "" : std::to_string(count);
  };
  add("state", state_of(node));
  add("np", std::to_string(node.cpus));
  add("properties", node.features);
  add("ntype", "cluster");
  add("jobs", jobs_text(occupancy.of(node.name)));
  add("status", status_text(node, time));
  add("note", node.reason);
  add("gpus", devices("gpu"));
  add("mics", devices("mic"));
  return text + '\n';
}

void list(const std::vector<const NodeRecord*>& nodes, const Arguments& arguments, UnixTime time) {
  const std::vector<JobRecord> jobs =
      arguments.has("-l") ? std::vector<JobRecord>() : Occupancy::load();
  const Occupancy occupancy(jobs);
  for (const NodeRecord* node : nodes) {
    if (!arguments.has("-l")) {
      cli::print(block_text(*node, occupancy, time));
    } else if (!node->is_in_service() && node->kind != NodeClass::future) {
      cli::print(fmt::format("{}\t\t{}{}\n", node->name, state_of(*node),
                             arguments.has("-n") ? "\t\t" + printable(node->reason) : ""));
    }
  }
}

void change(const NodeRecord& node, const Arguments& arguments) {
  if (arguments.has("-c")) {
    if (node.is_out()) slurm::resume_node(node.name);
    return;
  }
  if (!arguments.has("-o") && !node.is_drained)
    throw Error("a note can be set only on a node that is offline");
  std::string note = arguments.last("-N").value_or(node.reason);
  if (note.empty()) note = "set offline with pbsnodes";  // Slurm requires a reason.
  slurm::drain_node(node.name, note);
}

/// Slurm treats a resumed node as unresponsive until the next ping, so it would be listed as down.
void await_response(const std::vector<const NodeRecord*>& nodes) {
  using namespace std::chrono_literals;
  Strings resumed;
  for (const NodeRecord* node : nodes) {
    if (node->is_out()) resumed.push_back(node->name);
  }
  const auto is_awaited = [&](const NodeRecord& node) {
    return node.kind == NodeClass::down && contains(resumed, node.name);
  };
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  while (!resumed.empty() && std::chrono::steady_clock::now() < deadline &&
         std::ranges::any_of(slurm::load_inventory().nodes, is_awaited))
    std::this_thread::sleep_for(250ms);
}

int pbsnodes(const Arguments& arguments) {
  const bool is_change = arguments.has("-o") || arguments.has("-c") || arguments.has("-N");
  if (is_change && arguments.operands.empty()) throw UsageError("name the nodes to change");
  slurm::start_client();
  const Inventory inventory = slurm::load_inventory();
  std::vector<const NodeRecord*> nodes;
  if (arguments.operands.empty())
    std::ranges::transform(inventory.nodes, std::back_inserter(nodes),
                           [](auto& node) { return &node; });
  int status = 0;
  for (const std::string& name : slurm::expand_hosts(join(arguments.operands, ","))) {
    try {
      const auto node = std::ranges::find(inventory.nodes, name, &NodeRecord::name);
      if (node == inventory.nodes.end()) throw Error("Unknown node");
      if (is_change) change(*node, arguments);
      nodes.push_back(&*node);
    } catch (const Error& error) {
      cli::print_error("{}: {}", name, error.what());
      status = 1;
    }
  }
  if (arguments.has("-c")) await_response(nodes);
  if (!is_change) list(nodes, arguments, inventory.time);
  return status;
}

}  // namespace

extern const Command kPbsnodes{
    .program = {"pbsnodes",
                "pbsnodes [-a] [-l [-n]] [NODE...]\n       pbsnodes -o|-c [-N TEXT] NODE..."},
    .about = "Shows nodes, or takes them out of service and puts them back.",
    .options = kPbsnodesOptions,
    .run = pbsnodes};

}  // namespace steward::torque
