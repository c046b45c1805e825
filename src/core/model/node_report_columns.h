#pragma once

#include "core/base/json_row.h"
#include "core/model/node_report.h"

// These rows are stored. Add a column only at the end of its row.
namespace steward {

template <>
inline constexpr auto kColumns<CgroupUse> = std::tuple(
    &CgroupUse::cpu_seconds, &CgroupUse::system_seconds, &CgroupUse::memory, &CgroupUse::cache,
    &CgroupUse::oom_kills, &CgroupUse::read, &CgroupUse::written, &CgroupUse::cpu_stall_seconds,
    &CgroupUse::memory_stall_seconds, &CgroupUse::io_stall_seconds);
template <>
inline constexpr auto kColumns<TimedShare> =
    std::tuple(&TimedShare::seconds, &TimedShare::busy_seconds);
template <>
inline constexpr auto kColumns<GpuUse> = std::tuple(
    &GpuUse::id, &GpuUse::model, &GpuUse::is_shared, &GpuUse::busy, &GpuUse::sm, &GpuUse::tensor,
    &GpuUse::peak, &GpuUse::memory, &GpuUse::memory_size, &GpuUse::joules);
template <>
inline constexpr auto kColumns<Span> = std::tuple(&Span::from, &Span::to);
template <>
inline constexpr auto kColumns<NodeReport> =
    std::tuple(&NodeReport::job_id, &NodeReport::node, &NodeReport::began, &NodeReport::uid,
               &NodeReport::seconds, &NodeReport::gpu_seconds, &NodeReport::is_final,
               &NodeReport::has_start, &NodeReport::gap_seconds, &NodeReport::unread_seconds,
               &NodeReport::cpus, &NodeReport::memory_limit, &NodeReport::use, &NodeReport::gpus,
               &NodeReport::idle_cpus, &NodeReport::idle_gpus, &NodeReport::series);

}  // namespace steward
