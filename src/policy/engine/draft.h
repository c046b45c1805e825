#pragma once

#include "policy/engine/decision.h"
#include "policy/engine/job.h"

namespace steward::policy {

/// The job on its way through the rules. Whatever a rule does to it is noted in that rule's step,
/// and happens in Slurm only if the plugin applies the decision.
class Draft : public Job {
 public:
  /// `barred` are partitions that no rule may add.
  Draft(const Request& request, const Context& context, const Strings& barred);

  /// Whether the user sets this field now. At submission, they set everything.
  template <class Value>
  bool is_changing(Value JobSpec::* member) const {
    return !is_update() || (as_sent().*member).has_value();
  }
  /// The fields as the user sent them, and as scripts left them: the job, or what the update sets.
  const JobSpec& as_sent() const { return resent_ ? *resent_ : request().spec; }
  /// The job before the update; null at submission.
  const JobSpec* before() const { return is_update() ? &request().update->before : nullptr; }

  void set(const Field& field, FieldValue value);
  using Job::mark_forced;
  void set(Text JobSpec::* member, std::string value) { set(field_of(member), std::move(value)); }
  void set(Number JobSpec::* member, uint64_t value) { set(field_of(member), value); }
  /// Adds to AdminComment, after `separator` if it holds text already. Not on an update, where
  /// Slurm lets only administrators write it.
  void annotate(std::string_view separator, std::string_view note);
  /// Lets the job run in one more partition, if the whole policy accepts it there.
  bool offer_partition(const std::string& name);

  /// Throws if one of them does not exist.
  void move_to(const Strings& names);

  void tell_user(std::string line) { step_->for_user.push_back(std::move(line)); }
  void tell_log(std::string line) { step_->for_log.push_back(std::move(line)); }
  void join_account(std::string account) { step_->accounts_to_join.push_back(std::move(account)); }
  void reserve(Money amount) {
    step_->paying_account = account();
    step_->reserved = amount;
  }

  // For the engine.
  void record_into(Step& step) { step_ = &step; }
  /// What a step can add to the job besides its edits.
  struct Checkpoint {
    size_t added_partitions;
    size_t forced_fields;
  };
  Checkpoint checkpoint() const { return {added_.size(), forced_count()}; }
  /// Leaves the job as if the step, which began at `before`, had not run.
  void undo(const Step& step, Checkpoint before);
  /// Takes a script's edits as if the user had sent them.
  void resend(const std::vector<Edit>& edits);
  using Job::use_defaults;
  const Strings& added_partitions() const { return added_; }

 private:
  const Strings& barred_;
  Strings added_;
  std::unique_ptr<JobSpec> resent_;
  Step* step_ = nullptr;
};

}  // namespace steward::policy
