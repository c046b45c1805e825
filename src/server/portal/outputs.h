#pragma once

#include <memory>
#include <semaphore>

#include "core/base/log.h"
#include "core/http/page.h"
#include "core/os/worker.h"
#include "server/portal/history.h"

namespace steward::portal {

/// Sends each snapshot to the pages, the history and Ganglia. The pages are rendered once for each
/// snapshot, so a request only copies them.
class Outputs {
 public:
  /// If the history cannot be kept there, everything else still works.
  explicit Outputs(Storage& storage);

  void publish(const std::shared_ptr<const metrics::Snapshot>& snapshot,
               const metrics::Settings& settings);
  /// For an anonymous viewer. Any thread may call this.
  http::Page get(const http::PageRequest& request);

 private:
  struct Rendering {
    std::shared_ptr<const metrics::Snapshot> snapshot;
    std::vector<Address> ganglia;
    UnixTime time = 0;
    std::shared_ptr<const std::string> prometheus;
    std::shared_ptr<const std::string> cluster;
  };
  Rendering latest() const;
  std::shared_ptr<History> history() const;
  http::Page curves(const http::PageRequest& request, const metrics::Snapshot& snapshot);
  Milliseconds record();
  Milliseconds send_to_ganglia();

  Storage& storage_;
  mutable std::mutex mutex_;
  Rendering latest_;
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
