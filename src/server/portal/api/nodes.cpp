#include "server/fleet/history/queries.h"
#include "server/portal/api/routes.h"
#include "server/portal/overview/overview_json.h"

namespace steward::portal {
namespace {

UnixTime start_of_days(const Call& call) {
  return call.sources.time.now() -
         static_cast<int64_t>(call.number("days", 1, 3660).value_or(30)) * 24 * 3600;
}

void write_timeline(const Call& call, const JsonMembers& out) {
  constexpr size_t kMostEvents = 1000;
  std::vector<NodeEvent> events = fleet::read_timeline(
      *call.sources.fleet->reader(), call.subject, start_of_days(call), call.sources.time.now());
  std::ranges::reverse(events);
  events.resize(std::min(events.size(), kMostEvents));
  out.objects("timeline", events, [&](const NodeEvent& event) {
    out.count("time", event.time);
    out.text("event", event.kind_name());
    out.flag("is_fault", event.fault > FaultClass::application);
    out.text("text", event.text);
    out.text("user", event.user);
  });
}

void write_status(const fleet::FleetStatus& status, const JsonMembers& out) {
  out.flag("is_enforced", status.is_enforced);
  out.nonzero("breaker_tripped", status.breaker_tripped);
  out.text("problem", status.problem);
  out.objects("work", status.work, [&](const fleet::FleetStatus::Work& work) {
    out.text("node", work.node);
    out.text("step", work.step);
    out.text("cause", work.cause);
    out.count("began", work.began);
    out.text("problem", work.problem);
  });
  out.json.key("waiting").texts(status.needing_repair);
  out.json.key("quarantined").texts(status.quarantined);
  const std::optional<fleet::Rollout>& reboot = status.rollout;
  out.text("rolling_reboot", reboot
                                 ? fmt::format("The rolling reboot by {} is {}: {}.", reboot->user,
                                               reboot->phase_name(), reboot->progress())
                                 : "");
}

}  // namespace

const NodeRecord& find_node(const Call& call) {
  if (call.visibility.hidden.nodes) throw Refusal(403, "The nodes are private on this cluster.");
  const auto& summary = call.cluster->whole.nodes.value;
  if (!summary) throw Refusal(503, "The nodes have not been read yet.");
  const auto node = std::ranges::find(summary->nodes, call.subject, &NodeRecord::name);
  if (node == summary->nodes.end())
    throw Refusal(404, "Slurm has no node {}.", excerpt(call.subject));
  return *node;
}

http::Page show_node(const Call& call) {
  NodeRecord node = find_node(call);
  if (call.visibility.hidden.partitions) node.partitions.clear();
  return json_page([&](const JsonMembers& out) {
    out.json.key("node").object([&] { write_node(node, out.json); });
    out.text("features", node.features);
    out.text("gres", node.gres);
    out.text("gres_used", node.gres_used);
    out.nonzero("boot_time", node.boot_time);
    out.flag("can_resume", node.is_out());
    call.sources.fleet != nullptr&& call.visibility.shows_node_history
        ? write_timeline(call, out)
        : out.json.key("timeline").null();
  });
}

http::Page show_fleet(const Call& call) {
  constexpr size_t kMostNodes = 100;
  fleet::FleetService& fleet = Call::require(call.sources.fleet, "fleet");
  std::vector<fleet::NodeTotals> worst =
      fleet::rank_nodes(*fleet.reader(), start_of_days(call), call.sources.time.now());
  std::erase_if(worst, [](const fleet::NodeTotals& each) {
    return each.failures + each.jobs_lost + each.xids == 0;
  });
  worst.resize(std::min(worst.size(), kMostNodes));
  return json_page([&](const JsonMembers& out) {
    write_status(fleet.control(call.caller, {}), out);
    out.objects("worst", worst, [&](const fleet::NodeTotals& each) {
      out.text("node", each.node);
      out.count("failures", each.failures);
      out.count("seconds_out", each.seconds_out);
      out.count("jobs_lost", each.jobs_lost);
      out.count("xids", each.xids);
      out.count("reboots", each.reboots);
      out.text("reason", each.reason);
    });
  });
}

}  // namespace steward::portal
