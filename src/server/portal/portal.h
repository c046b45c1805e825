#pragma once

#include "core/http/credential.h"
#include "server/portal/api/routes.h"
#include "server/portal/jobs/job_follower.h"
#include "server/portal/request_limit.h"
#include "server/portal/settings.h"

namespace steward::portal {

/// The page and its API. Only an action makes it ask the controller. Any thread may call it.
class Portal {
 public:
  Portal(Storage& storage, Features features, feed::Feed& feed, slurm::Client& slurm,
         const TimeSource& time);

  /// Call this before the first request.
  void configure(const Settings& settings, const metrics::Settings& metrics);

  /// The collector's hooks.
  bool is_in_use() const { return sources_.store.is_in_use(); }
  void publish(metrics::Publication publication, feed::Poll& poll);

  const Outputs& outputs() const { return sources_.outputs; }
  /// For a request of `steward login`.
  std::string issue_login(const http::Signed& request);
  http::Page answer(const http::PageRequest& request);

 private:
  struct Configuration {
    Settings settings;
    bool is_public;
  };

  void begin_use();
  void log_first_visit(const std::string& user);
  http::Page run(const Route& route, const Call& call);
  Caller identify(const http::PageRequest& request, const Settings& settings);
  void add_rights(Caller& caller, const metrics::Publication* cluster) const;
  http::Page answer_api(const http::PageRequest& request);

  feed::Feed& feed_;
  Sources sources_;
  JobFollower follower_{sources_.store};
  Latest<Configuration> configuration_;
  RequestLimit limit_;
  std::mutex log_mutex_;  ///< For the next two.
  std::map<std::string, Day> last_visits_;
  log::RepeatedError error_;
};

}  // namespace steward::portal
