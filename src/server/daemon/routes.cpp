#include "server/daemon/routes.h"

#include "server/billing/commands/commands.h"
#include "server/billing/ledger/entries.h"
#include "server/client/problems.h"

namespace steward::server {
namespace {

using billing::BillingService;

Identity identity_of(BillingService& billing, const http::Signed& request, bool with_accounts) {
  return identify(billing.slurm(), request.uid, {with_accounts, billing.is_controller_up()});
}

std::string run_bill_command(BillingService& billing, const http::Signed& request) {
  const auto command = billing::Request::deserialize(request.text);
  const Identity caller = identity_of(billing, request, command["command"] == "balance");
  return billing::answer(billing, caller, command).serialized();
}

std::string list_costs(BillingService& billing, const http::Signed& request) {
  const auto query = billing::CostQuery::deserialize(request.text);
  // Users need no rights to see their own costs, so jobinfo does not wait for Slurm a second time.
  const Identity caller =
      query.uid == request.uid ? Identity{request.uid} : identity_of(billing, request, false);
  return billing::find_costs(*billing.reader(), visibility_of(caller), query).serialized();
}

std::string list_problems(BillingService& billing, const http::Signed& request) {
  if (!visibility_of(identity_of(billing, request, false)).shows_all_charges)
    throw Error("only Slurm's operators and administrators may see the problems of billing");
  return billing::serialize_problems(billing.status().problems);
}

std::string list_rejections(decisions::RejectionIndex& index, const http::Signed& request) {
  const auto query = decisions::RejectionQuery::deserialize(request.text);
  if (query.uid != request.uid) {
    const Identity caller = identify(slurm::live_client(), request.uid, {});
    if (!caller.rights_error.empty())
      throw Error("cannot tell whether you are an operator: {}", caller.rights_error);
    if (!visibility_of(caller).shows_all_rejections)
      throw Error("only Slurm's operators and administrators may see another user's rejections");
  }
  return index.find(query).serialized();
}

http::Page answer_anonymous(const std::function<Strings()>& public_problems,
                            portal::Outputs* outputs, const http::PageRequest& request) {
  const bool is_health = request.path == "/healthz";
  if (const Strings problems = is_health ? public_problems() : Strings(); !problems.empty())
    return http::Page::text(503, join(problems, "; "));
  if (outputs != nullptr) return outputs->get(request);
  return is_health ? http::Page::text(200, "ok")
                   : http::Page::text(404, "steward.yaml has no 'metrics' section");
}

}  // namespace

void add_routes(http::Server& server, BillingService* billing, portal::Outputs* outputs,
                decisions::RejectionIndex& rejections,
                const std::function<Strings()>& public_problems) {
  const auto add_billing_route = [&](const char* path,
                                     std::string (*handle)(BillingService&, const http::Signed&)) {
    server.on_signed(path, [billing, handle](const http::Signed& request) {
      if (billing == nullptr) throw Error("stewardd's steward.yaml has no 'billing' section");
      return handle(*billing, request);
    });
  };
  add_billing_route(billing::Request::kPath, run_bill_command);
  add_billing_route(billing::CostQuery::kPath, list_costs);
  add_billing_route(billing::kProblemsPath, list_problems);
  server.on_signed(decisions::RejectionQuery::kPath,
                   std::bind_front(list_rejections, std::ref(rejections)));
  server.on_get(std::bind_front(answer_anonymous, public_problems, outputs));
}

}  // namespace steward::server
