#pragma once

#include <functional>

#include "core/base/log.h"
#include "policy/engine/policy.h"

namespace steward::policy {

/// The policy in force, and how it came to be.
struct LoadedPolicy {
  std::shared_ptr<const Policy> policy;  ///< Null if there has never been a good one.
  std::string error;                     ///< What is wrong with the files now.
};

/// Follows steward.yaml and the files that it names. A change counts once they have all stood still
/// from one poll to the next, so a file that is half written is not taken for a shorter policy.
class PolicyLoader {
 public:
  /// `locate` finds steward.yaml. The last good policy is kept in `saved_path`.
  PolicyLoader(std::function<std::string()> locate, std::string saved_path)
      : locate_(std::move(locate)), saved_path_(std::move(saved_path)) {}

  /// Looks at the files. Returns true if loaded() is new; the first time, it always is.
  /// Only the controller in charge saves its policy.
  bool poll(bool is_in_charge = true);
  const LoadedPolicy& loaded() const { return loaded_; }
  /// A change has been seen, and the next poll may take it up.
  bool is_settling() const { return !is_settled_; }

 private:
  /// One reading of a set of files.
  struct Attempt {
    ConfigFiles files;
    LoadedPolicy result;

    explicit Attempt(ConfigFiles source);
  };

  ConfigFiles::Stamps look() const;
  bool follow();
  bool take_charge();
  std::string loss_in(const Attempt& attempt) const;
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
