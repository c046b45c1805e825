#pragma once

#include "core/model/job_fields.h"
#include "core/model/job_size.h"
#include "policy/engine/placement.h"

namespace steward::policy {

/// A job as a rule sees it, with Slurm's defaults applied. For an update this is also a whole job:
/// either the job before the update, or a possible result.
class Job {
 public:
  /// Throws NotYetKnown.
  Job(const Request& request, const Context& context, const JobSpec& spec);

  const JobSpec& spec() const { return spec_; }
  const Context& context() const { return context_; }
  JobKind kind() const { return request_.kind; }
  uint32_t owner() const { return request_.owner; }
  bool is_batch() const { return kind() == JobKind::batch; }
  bool is_component() const { return request_.component.has_value(); }
  bool is_update() const { return request_.update != nullptr; }

  const std::vector<const Partition*>& partitions() const { return placement_.partitions; }
  const std::string& unknown_partition() const { return placement_.unknown; }
  /// False if the user left the choice to Slurm, even if a rule has chosen since.
  bool names_partition() const;

  /// Throws if the user database has not answered, or does not know the owner.
  const User& user() const;
  /// The job's own account or QOS, or else the default. In lower case, as Slurm ignores their case.
  std::string account() const;
  Strings qos_list() const;

  /// How many tasks of an array the request is for; 1 for any other job.
  uint64_t tasks() const {
    return is_update() ? context_.tasks_updated : array_size(spec_).value_or(1);
  }
  /// Whether the request gives the field a value that the job did not have before.
  bool has_new_value(const Field& field) const {
    return !is_update() || field.get(spec_) != field.get(request_.update->before);
  }
  /// Whether a rule has forced the field's value. A later rule may have changed it again.
  bool is_forced(const Field& field) const { return contains(forced_, &field); }

  const Funds& funds() const;
  /// See Request::other_components.
  std::vector<Job> other_components() const;

  /// The job before the update.
  Job as_it_was() const {
    Job before(request_, context_, request_.update->before);
    before.is_as_it_was_ = true;
    return before;
  }
  bool is_as_it_was() const { return is_as_it_was_; }

  /// The minutes that the job would get in this partition, or kUnlimited.
  uint64_t time_limit(const Partition& partition) const;

  /// What this user would type: the first for sbatch, srun and salloc, the second for scontrol.
  std::string_view option(std::string_view on_submission, std::string_view on_update) const {
    return is_update() ? on_update : on_submission;
  }

 protected:
  const Request& request() const { return request_; }
  JobSpec& editable_spec() { return spec_; }
  void use_defaults(std::optional<AccountingDefaults> defaults) {
    own_defaults_ = std::move(defaults);
  }
  void mark_forced(const Field& field) { forced_.push_back(&field); }
  size_t forced_count() const { return forced_.size(); }
  void keep_first_forced(size_t count) { forced_.resize(count); }
  void place_again() { placement_ = place(request_, context_, spec_); }

 private:
  const AccountingDefaults& defaults() const;

  const Request& request_;
  const Context& context_;
  JobSpec spec_;
  Placement placement_;
  std::optional<AccountingDefaults> own_defaults_;  ///< Overrides the context's defaults.
  bool is_as_it_was_ = false;
  std::vector<const Field*> forced_;
};

}  // namespace steward::policy
