#pragma once

#include "core/http/server.h"
#include "server/billing/billing_service.h"
#include "server/decisions/rejection_index.h"
#include "server/portal/outputs.h"

namespace steward::server {

/// A POST is signed, and has its user's identity. A GET is anonymous. `billing` and
/// `outputs` are null if their feature is off.
void add_routes(http::Server& server, billing::BillingService* billing, portal::Outputs* outputs,
                decisions::RejectionIndex& rejections,
                const std::function<Strings()>& public_problems);

}  // namespace steward::server
