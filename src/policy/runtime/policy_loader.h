#pragma once

#include <functional>

#include "core/base/log.h"
#include "policy/engine/policy.h"

namespace steward::policy {

class UserJobs;

/// The policy in force, and any error in the current files.
struct LoadedPolicy {
  std::shared_ptr<const Policy> policy;  ///< Null if there has never been a good one.
  std::string error;                     ///< What is wrong with the files now.
  std::shared_ptr<UserJobs> user_jobs;   ///< Set by the Runtime, if the policy counts jobs.
};

/// Watches steward.yaml and the files that it names. A change is loaded once all files are
/// unchanged between two polls, so a half-written file is not mistaken for a shorter policy.
class PolicyLoader {
 public:
  /// `locate` finds steward.yaml. The last good policy is kept in `saved_path`.
  PolicyLoader(std::function<std::string()> locate, std::string saved_path)
      : locate_(std::move(locate)), saved_path_(std::move(saved_path)) {}

  /// Checks the files. Returns true if loaded() has changed, which it always has the first time.
  /// Only the controller in charge saves its policy.
  bool poll(bool is_in_charge = true);
  const LoadedPolicy& loaded() const { return loaded_; }
  /// Whether a change has been seen that the next poll may load.
  bool is_settling() const { return !is_settled_; }

 private:
  /// One reading of a set of files.
  struct Attempt {
    ConfigFiles files;
    LoadedPolicy result;

    explicit Attempt(ConfigFiles source);
  };

  ConfigFiles::Stamps current_stamps() const;
  bool follow();
  bool take_charge();
  std::string truncation_in(const Attempt& attempt) const;
  bool reload();
  void fall_back();
  void save();

  std::function<std::string()> locate_;
  std::string saved_path_;
  LoadedPolicy loaded_;
  std::optional<ConfigFiles> good_;  ///< What loaded_.policy was made from.
  ConfigFiles::Stamps watched_;
  bool has_polled_ = false;
  bool was_in_charge_ = false;
  bool is_settled_ = false;
  bool is_saved_ = true;
  unsigned polls_in_error_ = 0;
  log::RepeatedError save_failure_;
};

}  // namespace steward::policy
