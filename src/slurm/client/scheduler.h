#pragma once

#include "core/model/scheduler_state.h"

// What monitoring asks beyond jobs and nodes, after start_client(). Each throws if that fails.
namespace steward::slurm {

SchedulerStatistics load_scheduler_statistics();
Associations load_associations();

/// By slurm.conf as it was read here. This one asks nobody.
Privacy privacy_here();
Privacy load_controllers_privacy();
/// Where slurmdbd does not tell, as from 26.05 on, it is taken to hide usage.
Privacy load_accountings_privacy();

}  // namespace steward::slurm
