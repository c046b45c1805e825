#include "server/daemon/routes.h"

#include "server/billing/commands/commands.h"
#include "server/billing/ledger/entries.h"
#include "server/client/login.h"
#include "server/client/problems.h"
#include "server/fleet/answers.h"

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

std::string take_agent_batch(usage::UsageService& usage, const http::Signed& request) {
  usage.take_batch(request);
  return "{}";
}

Visibility visibility_for_usage(const http::Signed& request) {
  return visibility_of(identify(slurm::live_client(), request.uid, {}));
}

std::string list_runs(usage::UsageService& usage, const http::Signed& request) {
  const auto query = usage::RunQuery::deserialize(request.text);
  // Users need no rights to see their own jobs, so jobinfo does not wait for Slurm a second time.
  const std::optional<uint32_t> owner =
      query.array_id != 0 ? usage.owner_of_array(query.array_id).value_or(request.uid) : query.uid;
  return usage.find_runs(
      owner == request.uid ? visibility_of({request.uid}) : visibility_for_usage(request), query);
}

std::string rank_waste(usage::UsageService& usage, const http::Signed& request) {
  return usage.rank(visibility_for_usage(request), usage::WasteQuery::deserialize(request.text))
      .serialized();
}

http::Page answer_monitoring(const Pages& pages, const http::PageRequest& request) {
  const portal::Outputs& outputs = pages.portal.outputs();
  if (request.path == "/healthz") {
    if (const Strings problems = pages.public_problems(); !problems.empty())
      return http::Page::text(503, join(problems, "; "));
    return pages.has_metrics ? outputs.health() : http::Page::text(200, "ok");
  }
  if (request.path != "/metrics") return http::Page::text(404, "The series are at /metrics");
  return pages.has_metrics ? outputs.prometheus(request)
                           : http::Page::text(404, "steward.yaml has no 'metrics' section");
}

template <class Feature>
void add_route(http::Server& server, const char* path, const char* section, Feature* feature,
               std::string (*handle)(Feature&, const http::Signed&)) {
  server.on_signed(path, [=](const http::Signed& request) {
    if (feature == nullptr)
      throw Error(
          "stewardd's steward.yaml had no '{}' section when it started; add the section, and "
          "restart stewardd",
          section);
    return handle(*feature, request);
  });
}

}  // namespace

void add_signed_routes(http::Server& server, BillingService* billing, usage::UsageService* usage,
                       fleet::FleetService* fleet, portal::Portal& portal,
                       decisions::RejectionIndex& rejections) {
  add_route(server, billing::Request::kPath, "billing", billing, run_bill_command);
  add_route(server, billing::CostQuery::kPath, "billing", billing, list_costs);
  add_route(server, billing::kProblemsPath, "billing", billing, list_problems);
  add_route(server, AgentBatch::kPath, "usage", usage, take_agent_batch);
  add_route(server, usage::RunQuery::kPath, "usage", usage, list_runs);
  add_route(server, usage::WasteQuery::kPath, "usage", usage, rank_waste);
  add_route(server, FleetReport::kPath, "fleet", fleet, fleet::answer_report);
  add_route(server, NodeOrder::kPath, "fleet", fleet, fleet::answer_order);
  add_route(server, fleet::FleetRequest::kPath, "fleet", fleet, fleet::answer_control);
  add_route(server, fleet::NodeTotals::kPath, "fleet", fleet, fleet::answer_ranking);
  add_route(server, fleet::TimelineQuery::kPath, "fleet", fleet, fleet::answer_timeline);
  add_route(server, fleet::TimelineQuery::kFaultsPath, "fleet", fleet, fleet::answer_faults);
  server.on_signed(decisions::RejectionQuery::kPath,
                   std::bind_front(list_rejections, std::ref(rejections)));
  server.on_signed(portal::Login::kPath, std::bind_front(&portal::Portal::issue_login, &portal));
}

void Pages::add_to(http::Server& server) const {
  server.on_post(std::bind_front(&portal::Portal::answer, &portal));
  server.on_get([pages = *this](const http::PageRequest& request) {
    if (request.path == "/metrics" && pages.has_port_for_metrics)
      return http::Page::text(404, "The series are only at metrics.listen");
    const bool is_monitoring = request.path == "/metrics" || request.path == "/healthz";
    return is_monitoring ? answer_monitoring(pages, request) : pages.portal.answer(request);
  });
}

void Pages::add_monitoring_to(http::Server& server) const {
  server.on_get(std::bind_front(answer_monitoring, *this));
}

}  // namespace steward::server
