#pragma once

#include "core/config/config_files.h"
#include "core/model/account_tree.h"
#include "core/model/cluster.h"
#include "core/model/measurement.h"
#include "server/notify/settings.h"

namespace steward::usage {

/// Whether `when` and `except` cover a job at a time. The record has its `request`. Throws if that
/// cannot be told.
using JobScope =
    std::function<bool(const JobRecord&, const Cluster&, const AccountTree&, UnixTime)>;
/// Conditions belong to the policy, which `server` may not include.
using ScopeReader = std::function<JobScope(const Yaml& action)>;

/// An item of `usage.actions`.
struct Action {
  std::string name;
  Resource idle = Resource::gpus;
  int64_t warn_after = 0;  ///< In seconds, like the next.
  std::optional<int64_t> cancel_after;
  bool is_shadow = false;
  JobScope covers;
  Strings condition_keys;  ///< Those that its `when` and `except` use.

  /// A component of a heterogeneous job may rightly wait for the others, and a job with a share of
  /// a GPU has `gpus` 0.
  bool can_apply_to(const JobRecord& job) const {
    return job.het_id == 0 && (idle == Resource::cpus || job.gpus > 0);
  }
  std::string_view resource_name() const { return idle == Resource::cpus ? "CPUs" : "GPUs"; }
};

/// The `usage` section of steward.yaml.
struct Settings {
  Milliseconds interval{0};
  Milliseconds keep{0};
  bool checks_address = true;
  bool writes_jobstats_comment = false;
  std::vector<Action> actions;
  size_t users_in_weekly_summary = 0;
  notify::Settings notify;

  /// Nullopt if there is no such section.
  static std::optional<Settings> read(ConfigFiles& files, const ScopeReader& read_scope);
  /// Only `actions`, for a replay, which sends nothing.
  static std::vector<Action> read_actions(ConfigFiles& files, const ScopeReader& read_scope);

  /// The time between an agent's reports of a running job.
  Milliseconds batch_interval() const { return interval * AgentBatch::kSamples; }
  /// That many of those times, in whole seconds.
  int64_t seconds_for_batches(int count) const {
    return std::chrono::ceil<std::chrono::seconds>(batch_interval() * count).count();
  }
};

}  // namespace steward::usage
