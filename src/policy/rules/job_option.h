#pragma once

#include "core/config/yaml.h"
#include "policy/engine/job.h"

namespace steward::policy {

/// Something that a limit can `require` or `forbid`: a field, or one of a few wider terms.
struct JobOption {
  std::string name;
  std::string if_missing;  ///< Completes "A job must ...".
  std::string if_present;  ///< Completes "A job cannot ...".
  /// Empty if the job does not have the option.
  std::function<std::string(const Job&)> value_in;
  const Field* field = nullptr;

  static std::vector<JobOption> read_all(const Yaml& list);

  /// A queued job does not show whether a value is the user's or Slurm's default.
  bool may_be_default(const Job& job) const {
    return field != nullptr && field->has_default && !job.has_new_value(*field);
  }
  bool is_about_gpus() const { return name == "gpus" || name == "gpu_type" || name == "gres"; }
};

}  // namespace steward::policy
