#pragma once

#include "core/model/node_record.h"

namespace steward::slurm {

/// `state` is Slurm's base state with all its flags.
NodeClass class_of_node(uint32_t state);

}  // namespace steward::slurm
