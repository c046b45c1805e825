#pragma once

#include "node/health/check.h"
#include "node/health/gpu_facts.h"

// What the GPUs must be like. Each function throws a Failure, or adds warnings to the call.
namespace steward::health {

/// A check's argument, or nullopt for its default.
using GpuLimit = std::optional<uint64_t>;

void require_gpu_count(Call& call, const Gpus& gpus, GpuLimit count);
void require_good_memory(Call& call, const Gpus& gpus, GpuLimit most_errors);
void require_no_recovery(Call& call, const Gpus& gpus, GpuLimit unused);
void require_full_speed(Call& call, const Gpus& gpus, GpuLimit failing_minutes);
void require_pcie_width(Call& call, const Gpus& gpus, GpuLimit width);
void require_nvlinks(Call& call, const Gpus& gpus, GpuLimit links);
void require_fabric(Call& call, const Gpus& gpus, GpuLimit unused);
void require_no_leftovers(Call& call, const Gpus& gpus, GpuLimit unused);

}  // namespace steward::health
