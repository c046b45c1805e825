#pragma once

#include <chrono>

#include "slurm/client/inventory.h"

// These functions need a slurm.conf. Without one, libslurm ends the process.
namespace steward::slurm {

// Each of these is an RPC, and throws if it fails.
void drain_node(const std::string& name, const std::string& reason);
/// Like a drain, but the node shows it if Slurm drains it too, as for a failed epilog.
void set_node_failing(const std::string& name, const std::string& reason);
void resume_node(const std::string& name);
void set_node_comment(const std::string& name, std::string comment);

/// Whether slurm.conf has PrologFlags=DeferBatch.
bool defers_batch_scripts();
/// slurmd kills its HealthCheckProgram after this time. Before 26.05 it is fixed, and no file is
/// read.
std::chrono::seconds health_check_timeout();
bool can_set_health_check_timeout();

}  // namespace steward::slurm
