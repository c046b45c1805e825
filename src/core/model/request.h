#pragma once

#include <array>
#include <memory>
#include <vector>

#include "core/base/error.h"
#include "core/model/job_spec.h"

namespace steward {

/// What a user asks of the controller: a new job, or a change to one.
struct Request {
  /// The new job, or the fields that an update sets. There, empty text clears a field.
  JobSpec spec;
  JobKind kind = JobKind::batch;
  uint32_t owner = 0;   ///< The uid that the job runs as.
  uint32_t sender = 0;  ///< The uid that sent the request.
  Number component;     ///< The index in a heterogeneous job.
  /// For a heterogeneous job: the components that were accepted before this one. In an update, all
  /// other components.
  std::vector<JobSpec> other_components;

  struct Update {
    uint32_t job_id = 0;
    JobSpec before;
    bool submitted_without_partition = false;
    /// The update has a field that Slurm may refuse after it has stored the other fields.
    bool may_stop_halfway = false;
  };
  std::shared_ptr<const Update> update;  ///< Null for a new job.
};

struct FieldTooLong : Error {
  using Error::Error;
};

/// Which of Slurm's errors the user sees beside our message.
enum class Refusal : uint8_t {
  denied,
  account,
  partition,
  gres,
  node_count,
  accounting_policy,
  failure
};
inline constexpr std::array<std::string_view, 7> kRefusalNames{
    "denied", "account", "partition", "gres", "node_count", "accounting_policy", "failure"};

/// The account and QOS that Slurm gives a job that names none. Empty if there is no default.
struct AccountingDefaults {
  std::string account;
  std::string qos;
};

}  // namespace steward
