#pragma once

#include "policy/engine/scope.h"
#include "server/usage/settings.h"

// The policy's conditions, for jobs that Slurm already has.
namespace steward::commands {

/// The record must have its `request`. Throws if a fact that the scope needs cannot be had.
bool scope_covers(const policy::Scope& scope, const JobRecord& job, const Cluster& cluster,
                  const AccountTree& accounts, int64_t time = unix_milliseconds());

/// A usage::ScopeReader.
usage::JobScope read_job_scope(const Yaml& action);

}  // namespace steward::commands
