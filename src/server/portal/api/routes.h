#pragma once

#include "server/portal/api/call.h"

// The API under /api/v1/. docs/reference/openapi.yaml describes it, and a test compares the two.
namespace steward::portal {

struct Route {
  enum class Method : uint8_t { get, post };
  /// Who may call it at all. The handler then shows what the caller's Visibility allows.
  enum class Access : uint8_t { anyone, viewer, user, operators, administrators };

  Method method;
  std::string_view path;  ///< `{}` stands for one part.
  Access access;
  http::Page (*handle)(const Call&);
  std::string_view parameters;  ///< Separated by spaces.
};

struct FoundRoute {
  const Route* route;
  std::string subject;
};
/// Throws a Refusal if there is none, or if the request has a parameter that the route has not.
FoundRoute find_route(const http::PageRequest& request);

// session.cpp
http::Page show_session(const Call& call);
http::Page log_in(const Call& call);
http::Page log_out(const Call& call);

// job_lists.cpp
http::Page list_jobs(const Call& call);

// job.cpp
http::Page show_job(const Call& call);
JobId job_id_in(const Call& call);

// actions.cpp
http::Page cancel_job(const Call& call);
http::Page hold_job(const Call& call);
http::Page release_job(const Call& call);
http::Page drain_node(const Call& call);
http::Page resume_node(const Call& call);
/// The names of the actions that are of use for this job, and that the caller is likely to be
/// allowed.
Strings actions_for(const JobHistories& jobs, const Caller& caller);

// accounts.cpp
http::Page list_accounts(const Call& call);
http::Page show_account(const Call& call);
http::Page rank_waste(const Call& call);
/// In lower case, and empty for an empty name. Throws if the caller may not know of the account.
std::string visible_account(const Call& call, std::string_view name);

// money.cpp
http::Page list_balances(const Call& call);
http::Page show_burn_down(const Call& call);
http::Page list_invoices(const Call& call);
http::Page show_invoice(const Call& call);

// nodes.cpp
http::Page show_node(const Call& call);
http::Page show_fleet(const Call& call);
const NodeRecord& find_node(const Call& call);

// policy.cpp
http::Page list_rejections(const Call& call);
http::Page show_rule(const Call& call);

}  // namespace steward::portal
