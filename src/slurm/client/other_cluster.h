#pragma once

#include <string>

namespace steward::slurm {

/// Sends all later requests of this process to another cluster of the same slurmdbd, as Slurm's
/// `-M` does. Call it before any thread starts. Throws if slurmdbd cannot say where that cluster
/// is.
void use_cluster(const std::string& name);

/// True after use_cluster() with another name than that of this host's cluster.
bool uses_other_cluster();

}  // namespace steward::slurm
