#include "server/fleet/answers.h"

#include "server/access/visibility.h"
#include "server/client/fleet_columns.h"
#include "server/fleet/history/queries.h"
#include "slurm/api/host_list.h"

namespace steward::fleet {
namespace {

server::Identity operator_of(const http::Signed& request) {
  server::Identity caller = server::identify(slurm::live_client(), request.uid, {});
  if (!caller.rights_error.empty())
    throw Error("cannot tell whether you are an operator: {}", caller.rights_error);
  if (!visibility_of(caller).shows_node_history)
    throw Error("only Slurm's operators and administrators may see the nodes' history and repairs");
  return caller;
}

/// The rest of an event's text may name another user's process.
std::string kind_of_fault(const NodeEvent& event) {
  const std::string name = event.text.substr(0, event.text.find(':'));
  switch (event.kind) {
    case NodeEvent::Kind::xid: return fmt::format("had a GPU error ({})", name);
    case NodeEvent::Kind::down: return "went down";
    case NodeEvent::Kind::black_hole: return "made the jobs of several users fail";
    case NodeEvent::Kind::check:
      return name.starts_with("check_") ? "failed " + name.substr(0, name.find(' '))
                                        : "failed a health check";
    default: return "was drained after a failure";
  }
}

/// Any user may ask, so the work is limited.
std::vector<NodeEvent> faults_for(Store& store, const TimelineQuery& query) {
  constexpr int64_t kLongestTime = int64_t{60} * 24 * 3600;
  constexpr size_t kMostNodes = 100'000;
  const Strings names = slurm::expand_hosts(query.nodes);
  if (names.size() > kMostNodes || query.until < 0)
    throw Error("that is not a job's nodes and time");
  const std::set<std::string> nodes(names.begin(), names.end());
  std::vector<NodeEvent> faults =
      read_faults(store, names.size() == 1 ? names[0] : "",
                  std::max(query.since, query.until - kLongestTime), query.until);
  std::erase_if(faults, [&](const NodeEvent& event) { return !nodes.contains(event.node); });
  return faults;
}

}  // namespace

std::vector<NodeEvent> public_faults(FleetService& fleet, const TimelineQuery& query) {
  constexpr size_t kMostFaults = 100;
  std::vector<NodeEvent> faults = faults_for(*fleet.reader(), query);
  faults.resize(std::min(faults.size(), kMostFaults));
  for (NodeEvent& event : faults) event.text = kind_of_fault(event);
  return faults;
}

std::string answer_report(FleetService& fleet, const http::Signed& request) {
  return row_of(fleet.take_report(request));
}

std::string answer_order(FleetService& fleet, const http::Signed& request) {
  return row_of(fleet.order_for(request));
}

std::string answer_control(FleetService& fleet, const http::Signed& request) {
  return row_of(fleet.control(operator_of(request), from_row<FleetRequest>(request.text)));
}

std::string answer_ranking(FleetService& fleet, const http::Signed& request) {
  operator_of(request);
  return row_of(rank_nodes(*fleet.reader(), from_row<UnixTime>(request.text), unix_time()));
}

std::string answer_timeline(FleetService& fleet, const http::Signed& request) {
  operator_of(request);
  const auto query = from_row<TimelineQuery>(request.text);
  fleet.require_known(query.nodes);
  return row_of(read_timeline(*fleet.reader(), query.nodes, query.since, query.until));
}

std::string answer_faults(FleetService& fleet, const http::Signed& request) {
  std::vector<NodeEvent> faults = public_faults(fleet, from_row<TimelineQuery>(request.text));
  // Slurm is asked for the rights only if there is something to hide.
  slurm::Client& slurm = slurm::live_client();
  if (const Privacy privacy = faults.empty() ? Privacy() : slurm.privacy();
      privacy.nodes &&
      visibility_of(server::identify(slurm, request.uid, {}), privacy).hidden.nodes)
    faults.clear();
  return row_of(faults);
}

}  // namespace steward::fleet
