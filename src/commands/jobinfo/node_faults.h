#pragma once

#include "core/http/client.h"
#include "core/model/job_history.h"

namespace steward::jobinfo {

/// What stewardd remembers of the faults of jobs' nodes. If it fails once, it is not asked again.
class NodeFaults {
 public:
  void fill_in(JobHistories& jobs);

 private:
  bool has_read_settings_ = false;
  std::optional<http::Client> stewardd_;
};

/// A sentence about each of the first few nodes.
Strings node_fault_texts(const MeasuredRun& run);

}  // namespace steward::jobinfo
