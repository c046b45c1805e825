#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "policy/engine/engine.h"

namespace steward::testing {

/// For EXPECT_TRUE, with both texts shown on failure.
::testing::AssertionResult has(std::string_view text, std::string_view part);

/// The text of the Error that this throws; empty if it throws none.
std::string error_of(const std::function<void()>& action);

/// Polls until it holds, or a generous deadline has passed.
bool eventually(const std::function<bool()>& condition);

class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

/// A decision, and the job as Slurm would then have it.
struct Result {
  policy::Decision decision;
  JobSpec job;

  bool accepted() const { return decision.answer == policy::Answer::accept; }
  /// "accept", "retry", or the name of the rule that refused.
  std::string verdict() const;
  std::string message() const { return decision.user_message(); }
};

/// A policy and a cluster to try it on. The default partition is `normal`; nodes have 8 CPUs and 4
/// GPUs; the user is `student`, in group and by default in account `physics`.
struct Site {
  /// `rules` is the YAML list under policy.rules. `files` are in /etc/slurm.
  explicit Site(std::string_view rules, const ConfigFiles::Contents& files = {});

  Partition& partition(std::string_view name);
  Result submit(JobSpec job, JobKind kind = JobKind::batch) const;
  Result update(JobSpec before, JobSpec changes) const;
  Result update_with(Request::Update update, JobSpec changes) const;
  Result decide(const Request& request) const;

  policy::Policy policy;
  Strings warnings;
  std::shared_ptr<Cluster> cluster = std::make_shared<Cluster>();
  policy::Context context;
};

/// What `steward check` would say of these rules.
std::string policy_error(std::string_view rules, const ConfigFiles::Contents& files = {});

}  // namespace steward::testing
