#pragma once

#include <memory>
#include <semaphore>

#include "core/base/log.h"
#include "core/http/page.h"
#include "core/os/worker.h"
#include "server/portal/history.h"

namespace steward::portal {

/// Where each snapshot goes. What is served is written once for each, so a request costs a copy.
class Outputs {
 public:
  /// If the history cannot be kept in this directory, all else still works.
  explicit Outputs(std::string directory);

  void publish(const std::shared_ptr<const metrics::Snapshot>& snapshot,
               const metrics::Settings& settings);
  /// From any thread.
  http::Page get(const http::PageRequest& request);

 private:
  struct Edition {
    std::shared_ptr<const metrics::Snapshot> snapshot;
    std::vector<Address> ganglia;
    UnixTime time = 0;
    std::shared_ptr<const std::string> prometheus;
    std::shared_ptr<const std::string> cluster;
  };
  Edition latest() const;
  std::shared_ptr<History> history() const;
  http::Page curves(const http::PageRequest& request, const metrics::Snapshot& snapshot);
  Milliseconds record();
  Milliseconds send_to_ganglia();

  const std::string directory_;
  mutable std::mutex mutex_;
  Edition latest_;
  std::shared_ptr<History> history_;
  /// Graphs are read one at a time, and those who wait must not take all the connections.
  std::counting_semaphore<> graph_requests_{64};
  log::RepeatedError history_trouble_;
  std::map<std::string, log::RepeatedError> ganglia_trouble_;
  // A disk or a name server may hang.
  std::optional<Worker> recorder_;
  std::optional<Worker> sender_;
};

}  // namespace steward::portal
