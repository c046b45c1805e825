#include "server/portal/portal.h"

#include "core/os/unix_users.h"
#include "server/client/login.h"
#include "server/portal/page_files.h"

namespace steward::portal {
namespace {

using Access = Route::Access;

http::Page error_page(unsigned status, std::string_view text) {
  return http::Page::json(
      JsonMembers::document([&](const JsonMembers& out) { out.text("error", text); }), status);
}

/// A proxy adds the user's name to any request of the browser, also to one that another site makes.
/// But a browser lets another site send JSON only if we allow that, and we never do.
void require_same_site(const http::PageRequest& request) {
  const std::string_view type = request.header("content-type");
  if (lowercase(trim(type.substr(0, type.find(';')))) != "application/json")
    throw Refusal(415, "A POST must have the Content-Type application/json.");
  const std::string_view site = request.header("sec-fetch-site");
  if (!site.empty() && site != "same-origin")
    throw Refusal(403, "This request came from another site.");
}

void require_access(Access access, const Call& call) {
  const Caller& caller = call.caller;
  if (access == Access::anyone) return;
  if (!caller.uid && (access != Access::viewer || !call.is_public))
    throw Refusal(401, "Log in first: run 'steward login' on the cluster.");
  if (!call.cluster) throw Refusal(503, "Slurm has not been read yet.");
  if (access == Access::operators && !caller.rights.is_operator)
    throw Refusal(403, "Only Slurm's operators may see that.");
  if (access == Access::administrators && !caller.rights.is_administrator)
    throw Refusal(403, "Only Slurm's administrators may do that.");
}

std::optional<UnixUser> user_from_proxy(const http::PageRequest& request,
                                        const ProxySettings& proxy, slurm::Client& slurm) {
  if (request.peer_uid != uid_of(proxy.user))
    throw Refusal(403, "Only the user {} may use this socket.", proxy.user);
  const std::string name(request.header(lowercase(proxy.header)));
  if (name.empty()) return std::nullopt;
  auto user = find_user(name);
  if (!user) throw Refusal(403, "The cluster has no user {}.", excerpt(name));
  // Someone may be able to register such a name with the identity provider.
  if (server::is_always_administrator(slurm, user->uid))
    throw Refusal(403, "The user {} cannot log in through the proxy.", excerpt(name));
  return user;
}

}  // namespace

Portal::Portal(Storage& storage, Features features, feed::Feed& feed, slurm::Client& slurm,
               const TimeSource& time)
    : feed_(feed), sources_(std::move(features), storage, slurm, time) {
  if (sources_.local.has_accounting) feed.add(follower_);
}

void Portal::configure(const Settings& settings, const metrics::Settings& metrics) {
  follower_.configure(metrics.interval, settings.keep);
  configuration_.set({settings, metrics.is_public()});
  sources_.store.allow(settings.allows_logins);
  try {
    if (settings.is_given && settings.allows_logins) sources_.store.begin_use(sources_.time.now());
  } catch (const Error& error) {
    log::error("portal: {}", error.what());  // The first login tries again.
  }
}

void Portal::publish(metrics::Publication publication, feed::Poll& poll) {
  if (is_in_use() && publication.whole.jobs.is_up) {
    sources_.queue.take(poll.queue());
    try {
      if (sources_.local.has_accounting) sources_.rights.set(poll.special_rights());
      const std::lock_guard lock(log_mutex_);
      error_.clear();
    } catch (const Error& error) {
      const std::lock_guard lock(log_mutex_);
      error_.report(fmt::format("portal: {}", error.what()));
    }
  }
  sources_.outputs.publish(std::make_shared<metrics::Publication>(std::move(publication)));
}

void Portal::begin_use() {
  if (is_in_use()) return;
  sources_.store.begin_use(sources_.time.now());
  feed_.follow_now();
  sources_.poll_now(std::chrono::seconds(5));
}

std::string Portal::issue_login(const http::Signed& request) {
  if (!configuration_.get()->settings.allows_logins)
    throw Error("this cluster has switched logins off, with 'portal.logins'");
  if (!find_user(request.uid)) throw Error("stewardd's host has no user with uid {}", request.uid);
  try {
    begin_use();
  } catch (const Error& error) {
    log::error("portal: {}", error.what());
    throw Error(
        "the portal cannot use its database. Tell an administrator: stewardd's log says why");
  }
  const bool wants_token = request.text == Login::kToken;
  if (wants_token) log::info("portal: {} has got a token", user_name_or_number(request.uid));
  Sessions& sessions = sources_.sessions;
  return row_of(Login{wants_token ? sessions.begin(request.uid) : sessions.make_link(request.uid),
                      configuration_.get()->settings.url});
}

void Portal::log_first_visit(const std::string& user) {
  const Day today = Day::of(sources_.time.now());
  const std::lock_guard lock(log_mutex_);
  if (std::exchange(last_visits_[user], today) != today)
    log::info("portal: {} has come through the proxy", user);
}

Caller Portal::identify(const http::PageRequest& request, const Settings& settings) {
  if (!settings.allows_logins) return {};
  if (request.peer_uid) {
    if (const auto user = user_from_proxy(request, settings.proxy.value(), sources_.slurm)) {
      begin_use();
      log_first_visit(user->name);
      return {{user->uid}, user->name, true};
    }
  }
  const std::string_view token = request.bearer_token();
  const auto uid = token.empty() || !is_in_use() ? std::nullopt : sources_.sessions.user_of(token);
  const auto user = uid ? find_user(*uid) : std::nullopt;
  return user ? Caller{{uid}, user->name} : Caller();
}

void Portal::add_rights(Caller& caller, const metrics::Publication* cluster) const {
  if (!caller.uid) return;
  const uint32_t uid = *caller.uid;
  if (server::is_always_administrator(sources_.slurm, uid)) {
    caller.rights = server::Identity::administrator(uid).rights;
  } else if (const auto special = sources_.rights.get(); special && special->contains(uid)) {
    caller.rights = special->at(uid);
  }
  if (cluster == nullptr) return;
  const Membership& membership = membership_in(*cluster);
  caller.rights.coordinated = membership.tree.subtrees_of(caller.rights.coordinated);
  if (membership.accounts_by_uid.contains(uid))
    caller.rights.accounts = membership.accounts_by_uid.at(uid);
}

http::Page Portal::answer_api(const http::PageRequest& request) {
  auto [route, subject] = find_route(request);
  const auto configuration = configuration_.get();
  Caller caller = identify(request, configuration->settings);
  const auto cluster = sources_.outputs.publication();
  add_rights(caller, cluster.get());
  const Call call{sources_,
                  request,
                  caller,
                  std::move(subject),
                  cluster,
                  cluster ? cluster->visibility_of(caller) : server::Visibility(),
                  configuration->is_public};
  if (!request.is_post || route->access == Access::anyone || !caller.uid) return run(*route, call);
  const std::string action =
      fmt::format("portal: {}: {} {}", caller.name, request.path, truncate(request.body, 300));
  try {
    http::Page page = run(*route, call);
    log::info("{}: done", action);
    return page;
  } catch (const Error& error) {
    log::info("{}: refused: {}", action, error.what());
    throw;
  }
}

http::Page Portal::run(const Route& route, const Call& call) {
  if (call.request.is_post) require_same_site(call.request);
  require_access(route.access, call);
  if (route.access <= Access::viewer) return route.handle(call);
  const std::shared_ptr<void> turn = limit_.enter(call.caller.uid.value());
  if (!turn) throw Refusal(503, "There are too many requests. Try again in a moment.");
  return route.handle(call);
}

http::Page Portal::answer(const http::PageRequest& request) {
  if (const auto file = page_file(request.path))
    return request.is_post ? http::Page::only_get() : *file;
  try {
    return answer_api(request);
  } catch (const Refusal& refusal) {
    return error_page(refusal.status, refusal.what());
  } catch (const Error& error) {
    const std::lock_guard lock(log_mutex_);
    error_.report(fmt::format("portal: {}", error.what()));
    return error_page(500, "The request failed. stewardd's log says why.");
  }
}

}  // namespace steward::portal
