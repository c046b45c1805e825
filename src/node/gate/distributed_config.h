#pragma once

#include <string>

namespace steward::node {

/// find_config() for a program that a node runs as root. At a configless site it first unpacks the
/// bundle that slurmd has fetched. If that fails, it logs why, and the last copy stays in force.
std::string find_node_config();

/// Replaces the directory of `config_path` with the bundle's files in one step, if they are new.
/// Throws if the bundle is damaged, or if a user other than root and this one could have written
/// it.
void unpack_bundle(const std::string& bundle_path, const std::string& config_path);

}  // namespace steward::node
