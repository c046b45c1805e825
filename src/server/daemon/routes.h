#pragma once

#include "core/http/server.h"
#include "server/billing/billing_service.h"
#include "server/decisions/rejection_index.h"
#include "server/fleet/fleet_service.h"
#include "server/portal/outputs.h"
#include "server/usage/usage_service.h"

namespace steward::server {

/// A POST is signed, and has its user's identity. A GET is anonymous. A pointer is null if its
/// feature is off.
void add_routes(http::Server& server, billing::BillingService* billing, usage::UsageService* usage,
                fleet::FleetService* fleet, portal::Outputs* outputs,
                decisions::RejectionIndex& rejections,
                const std::function<Strings()>& public_problems);

}  // namespace steward::server
