#pragma once

#include "core/os/worker.h"
#include "node/agent/spool.h"

namespace steward::agent {

/// Sends an AgentBatch, and throws unless stewardd has taken it.
using Send = std::function<void(const std::string& batch)>;

/// Sends reports on a thread of its own, so that sampling never waits for stewardd.
class Reporter {
 public:
  Reporter(std::string node, Spool& spool, Send send);

  /// Sends the spool and these reports. They replace any that have not been sent.
  void send_running(const std::vector<NodeReport>& reports);
  void send_spool() { worker_.wake(); }

 private:
  Milliseconds round();
  void send_all();

  const std::string node_;
  Spool& spool_;
  const Send send_;
  std::mutex mutex_;
  Strings running_;
  std::optional<std::string> last_error_;
  Worker worker_;
};

}  // namespace steward::agent
