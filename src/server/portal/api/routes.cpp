#include "server/portal/api/routes.h"

namespace steward::portal {
namespace {

using enum Route::Method;
using enum Route::Access;

http::Page show_cluster(const Call& call) { return call.sources.outputs.cluster(call.caller); }
http::Page show_history(const Call& call) {
  return call.sources.outputs.curves(call.request, call.caller);
}

constexpr auto kRoutes = std::to_array<Route>({
    {get, "session", anyone, show_session},
    {post, "session", anyone, log_in},
    {post, "logout", anyone, log_out},
    {get, "cluster", viewer, show_cluster},
    {get, "history", viewer, show_history, "graph period"},
    {get, "jobs", user, list_jobs,
     "list user account partition state name node array since until limit after"},
    {get, "jobs/{}", user, show_job, "submit"},
    {post, "jobs/{}/cancel", user, cancel_job},
    {post, "jobs/{}/hold", user, hold_job},
    {post, "jobs/{}/release", user, release_job},
    {get, "accounts", user, list_accounts, "month"},
    {get, "accounts/{}", user, show_account, "month"},
    {get, "accounts/{}/burn-down", user, show_burn_down},
    {get, "balances", user, list_balances, "account"},
    {get, "invoices", user, list_invoices, "account limit after"},
    {get, "invoices/{}", user, show_invoice},
    {get, "waste", user, rank_waste, "by user account month days limit"},
    {get, "nodes/{}", viewer, show_node, "days"},
    {post, "nodes/{}/drain", administrators, drain_node},
    {post, "nodes/{}/resume", administrators, resume_node},
    {get, "repairs", operators, show_fleet, "days"},
    {get, "rejections", user, list_rejections, "user"},
    {get, "rules/{}", operators, show_rule},
});

/// What the path has in place of `{}`, if it matches.
std::optional<std::string_view> subject_in(std::string_view path, std::string_view pattern) {
  const size_t place = pattern.find("{}");
  if (place == std::string_view::npos)
    return path == pattern ? std::optional<std::string_view>("") : std::nullopt;
  const std::string_view end = pattern.substr(place + 2);
  if (path.size() <= place + end.size() || !path.starts_with(pattern.substr(0, place)) ||
      !path.ends_with(end))
    return std::nullopt;
  const std::string_view subject = path.substr(place, path.size() - place - end.size());
  // The name of a Lua module may be a path.
  const bool may_have_slash = pattern.starts_with("rules/");
  return may_have_slash || !contains(subject, '/') ? std::optional(subject) : std::nullopt;
}

void check_parameters(const Route& route, const http::PageRequest& request) {
  // Monitoring tools add parameters of their own, for example to avoid a cache.
  if (route.access == viewer) return;
  const std::vector<std::string_view> known = split(route.parameters, " ");
  for (const auto& [name, value] : request.query) {
    if (!contains(known, name))
      throw Refusal(400, "There is no parameter {}. This path has {}.", excerpt(name),
                    known.empty() ? "none" : join(known, ", "));
  }
}

}  // namespace

FoundRoute find_route(const http::PageRequest& request) {
  constexpr std::string_view kPrefix = "/api/v1/";
  const std::string_view path = request.path;
  bool has_other_method = false;
  for (const Route& route : kRoutes) {
    const auto subject = path.starts_with(kPrefix)
                             ? subject_in(path.substr(kPrefix.size()), route.path)
                             : std::nullopt;
    if (!subject) continue;
    has_other_method = true;
    if (request.is_post != (route.method == post)) continue;
    check_parameters(route, request);
    return {&route, std::string(*subject)};
  }
  if (request.is_post || has_other_method)
    throw Refusal(405, "This path does not accept {}.", request.is_post ? "POST" : "GET");
  throw Refusal(404, "There is no such page.");
}

}  // namespace steward::portal
