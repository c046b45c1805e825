#pragma once

#include "node/gate/settings.h"
#include "node/scratch/scratch.h"

// When a node removes the scratch of its jobs.
namespace steward::node {

/// In the prolog: saves the configured bases for the epilog and for sweeps, because the
/// configuration may have changed by then. The job's state directory must exist.
void record_bases(const Job& job, const Settings& settings);

/// In the epilog: removes the job's state directory, and its scratch unless `keep_failed` applies.
void release_scratch(const Job& job, const Settings& settings, const ScratchContext& context = {});

/// Cleans up after jobs that had no epilog, and removes scratch that has been kept long enough.
/// This includes bases that are no longer configured, and the claims of nodes that are down.
void sweep(const std::string& node, const Settings& settings, const ScratchContext& context = {});

/// Whether sweep() has any base to search.
bool has_scratch(const std::string& node, const Settings& settings);

}  // namespace steward::node
