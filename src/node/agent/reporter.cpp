#include "node/agent/reporter.h"

#include "core/base/error.h"
#include "core/model/measurement_format.h"

namespace steward::agent {

Reporter::Reporter(std::string node, Spool& spool, Send send)
    : node_(std::move(node)),
      spool_(spool),
      send_(std::move(send)),
      worker_("reporter", [this] { return round(); }) {}

void Reporter::send_running(const std::vector<NodeReport>& reports) {
  Strings texts;
  for (const NodeReport& report : reports) texts.push_back(serialized(report));
  {
    const std::lock_guard lock(mutex_);
    running_ = std::move(texts);
  }
  worker_.wake();
}

void Reporter::send_all() {
  for (Spool::Batch batch; !(batch = spool_.oldest(AgentBatch::kLargest)).names.empty();) {
    send_(serialized_batch(node_, batch.reports));
    spool_.remove(batch.names);
  }
  std::unique_lock lock(mutex_);
  const Strings running = std::exchange(running_, {});
  lock.unlock();
  Strings batch;
  size_t size = 0;
  for (const std::string& report : running) {
    size += report.size();
    if (size > AgentBatch::kLargest) {
      send_(serialized_batch(node_, std::exchange(batch, {})));
      size = report.size();
    }
    batch.push_back(report);
  }
  // An empty batch shows in the log whether stewardd takes this node's reports.
  if (!batch.empty() || last_error_ != "") send_(serialized_batch(node_, batch));
}

Milliseconds Reporter::round() {
  std::string error;
  try {
    send_all();
  } catch (const Error& failure) {
    error = failure.what();
  }
  if (std::exchange(last_error_, error) != error) {
    error.empty() ? log::info("reporting to stewardd")
                  : log::error("cannot report, and will try again: {}", error);
  }
  return Worker::kUntilWoken;
}

}  // namespace steward::agent
