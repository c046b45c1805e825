#pragma once

#include <map>

#include "core/model/job_record.h"

namespace steward::torque {

/// A job's share of one node.
struct Occupant {
  const JobRecord* job;
  uint32_t cpus;
};

/// Which jobs run on which nodes.
class Occupancy {
 public:
  /// The running jobs, from the controller, in order.
  static std::vector<JobRecord> load();

  /// The object points into `jobs`.
  explicit Occupancy(const std::vector<JobRecord>& jobs);

  const std::vector<Occupant>& of(const std::string& node) const;

 private:
  std::map<std::string, std::vector<Occupant>> by_node_;
};

}  // namespace steward::torque
