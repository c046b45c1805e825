#include "core/os/unix_users.h"
#include "server/portal/api/routes.h"
#include "slurm/api/installation.h"

namespace steward::portal {
namespace {

void write_user(const Caller& caller, const JsonMembers& out) {
  out.text("name", caller.name);
  out.flag("is_operator", caller.rights.is_operator);
  out.flag("is_administrator", caller.rights.is_administrator);
  out.flag("is_from_proxy", caller.is_from_proxy);
  out.json.key("accounts").texts(caller.rights.accounts);
  out.json.key("coordinated").texts(caller.rights.coordinated);
}

void write_site(const Call& call, const JsonMembers& out) {
  const Sources& sources = call.sources;
  const metrics::Snapshot& snapshot = call.cluster->whole;
  out.text("cluster", snapshot.cluster);
  out.real("interval", static_cast<double>(snapshot.interval.count()) / 1000);
  out.json.key("controllers").texts(slurm::controller_names());
  out.flag("is_controller_up", snapshot.problem(sources.time.now()).empty());
  out.nonzero("read", snapshot.jobs.time);
  out.flag("has_accounting", sources.local.has_accounting);
  out.flag("has_usage", sources.usage != nullptr);
  out.flag("has_fleet", sources.fleet != nullptr);
  out.text("currency", sources.currency());
}

}  // namespace

http::Page show_session(const Call& call) {
  const bool is_user = call.caller.uid.has_value();
  return json_page([&](const JsonMembers& out) {
    out.count("now", call.sources.time.now());
    out.flag("is_public", call.is_public);
    out.object_if(is_user, "user", [&] { write_user(call.caller, out); });
    out.object_if(call.cluster && (is_user || call.is_public), "site",
                  [&] { write_site(call, out); });
  });
}

http::Page log_in(const Call& call) {
  const auto uid = call.sources.sessions.use_link(call.field("link"));
  if (!uid)
    throw Refusal(
        401, "This link has been used, or is more than a minute old. Run 'steward login' again.");
  const std::string token = call.sources.sessions.begin(*uid);
  log::info("portal: {} has logged in", user_name_or_number(*uid));
  return json_page([&](const JsonMembers& out) { out.text("token", token); });
}

http::Page log_out(const Call& call) {
  if (call.caller.uid && !call.caller.is_from_proxy)
    call.sources.sessions.end(call.request.bearer_token());
  return http::Page::json("{}");
}

}  // namespace steward::portal
