#pragma once

#include "server/fleet/fleet_service.h"

// The routes under /api/v1/fleet. Each checks its caller's rights.
namespace steward::fleet {

std::string answer_report(FleetService& fleet, const http::Signed& request);
std::string answer_order(FleetService& fleet, const http::Signed& request);
std::string answer_control(FleetService& fleet, const http::Signed& request);
std::string answer_ranking(FleetService& fleet, const http::Signed& request);
std::string answer_timeline(FleetService& fleet, const http::Signed& request);
std::string answer_faults(FleetService& fleet, const http::Signed& request);

/// With texts that anyone may read who may see the nodes.
std::vector<NodeEvent> public_faults(FleetService& fleet, const TimelineQuery& query);

}  // namespace steward::fleet
