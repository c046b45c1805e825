#pragma once

#include <map>

#include "core/base/text.h"

namespace steward::usage {

/// What a job's prolog leaves for the agent, until its epilog.
struct JobNote {
  int64_t began = 0;        ///< Unix time in milliseconds.
  double steady_began = 0;  ///< The same moment in seconds of the steady clock.
  uint32_t uid = 0;
  std::string gpus;  ///< Slurm's indexes on this node, such as `0,2`.
};

class JobNotes {
 public:
  JobNotes(std::string state, std::string node);

  // For the prolog and the epilog. These two also tell the agent.
  void write(uint32_t job, const JobNote& note) const;
  void remove(uint32_t job) const;

  std::vector<uint32_t> jobs() const;
  std::optional<JobNote> read(uint32_t job) const;
  bool has_run_a_step(uint32_t job) const;

 private:
  std::string path_of(uint32_t job) const;

  std::string state_;
  std::string node_;
};

}  // namespace steward::usage
