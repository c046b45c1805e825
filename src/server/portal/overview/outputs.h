#pragma once

#include <memory>
#include <semaphore>

#include "core/base/log.h"
#include "core/http/page.h"
#include "core/os/latest.h"
#include "core/os/worker.h"
#include "server/portal/overview/history.h"

namespace steward::portal {

/// Sends each snapshot to Prometheus, Ganglia, the overview and its history. The texts are rendered
/// once for each snapshot, so a request only copies them. Any thread may call it.
class Outputs {
 public:
  /// If the history cannot be kept there, everything else still works.
  explicit Outputs(Storage& storage);

  void publish(const std::shared_ptr<const metrics::Publication>& publication);

  /// Null before the first.
  std::shared_ptr<const metrics::Publication> publication() const {
    const auto rendering = latest_.get();
    return rendering ? rendering->publication : nullptr;
  }

  http::Page prometheus(const http::PageRequest& request) const;
  http::Page health() const;
  http::Page cluster(const server::Identity& viewer) const;
  http::Page curves(const http::PageRequest& request, const server::Identity& viewer);

 private:
  struct Rendering {
    std::shared_ptr<const metrics::Publication> publication;
    UnixTime time = 0;
    metrics::Snapshot for_monitoring;
    metrics::Snapshot for_users;
    std::shared_ptr<const std::string> prometheus;
    std::shared_ptr<const std::string> cluster;  ///< For users.
  };
  std::shared_ptr<History> history() const;
  Milliseconds record();
  Milliseconds send_to_ganglia();

  Storage& storage_;
  Latest<Rendering> latest_;
  mutable std::mutex mutex_;
  std::shared_ptr<History> history_;
  /// Graphs are read one at a time, and the waiting requests must not use all the connections.
  std::counting_semaphore<> graph_requests_{64};
  log::RepeatedError history_error_;
  std::map<std::string, log::RepeatedError> ganglia_errors_;
  // Each has a thread, because a disk or a name server may hang.
  std::optional<Worker> recorder_;
  std::optional<Worker> sender_;
};

}  // namespace steward::portal
