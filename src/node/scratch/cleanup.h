#pragma once

#include "node/gate/settings.h"

namespace steward::node {

/// Clears up after jobs that had no epilog, and removes the scratch that has been kept long enough.
/// That includes bases that are no longer in the settings, and the share of nodes that are down.
void sweep(const std::string& node, const Settings& settings);

/// Whether sweep() has anywhere to look.
bool has_scratch(const std::string& node, const Settings& settings);

/// Keeps the settings' bases for later sweeps, which may have other settings.
void remember_bases(const std::string& node, const Settings& settings);

}  // namespace steward::node
