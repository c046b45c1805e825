#include "node/health/gpu_rules.h"

#include "node/health/counters.h"
#include "node/health/node_state.h"
#include "node/health/processes.h"
#include "node/usage/job_notes.h"
#include "node/usage/kernel_files.h"
#include "node/usage/nvml.h"

namespace steward::health {
namespace {

/// A card with no bridge has no active link, and that is not a fault. MIG switches the links off.
uint64_t expected_nvlinks(const GpuFacts& gpu, const Gpus& all) {
  if (gpu.active_nvlinks == 0 && gpu.fabric == GpuFacts::Fabric::none) return 0;
  uint64_t most = 0;
  for (const GpuFacts& other : all) {
    if (other.model == gpu.model) most = std::max(most, other.active_nvlinks);
  }
  return most;
}

bool is_started_by_slurm(pid_t pid) {
  for (Process each(pid); each.pid() > 1; each = Process(each.state().parent)) {
    if (each.state().name == "slurmstepd") return true;
  }
  return false;
}

/// Without cgroups, a job's daemon cannot be told from a leftover of the same user.
bool has_job_here(uid_t uid) {
  const usage::JobNotes notes(NodeState::directory(), checked_node());
  const auto is_own_note = [&](uint32_t job) {
    const auto note = notes.read(job);
    return note && note->uid == uid;
  };
  return std::ranges::any_of(notes.jobs(), is_own_note) ||
         std::ranges::any_of(processes(), [&](Process& each) {
           return each.uid() == uid && is_started_by_slurm(each.pid());
         });
}

bool is_left_over(Process& process) {
  const std::string cgroups = usage::read_if_there(fmt::format("/proc/{}/cgroup", process.pid()));
  return cgroups.find("/step_") == std::string::npos && process.uid() > last_system_uid() &&
         !has_job_here(process.uid()) && process.state().is_alive();
}

}  // namespace

void require_gpu_count(Call& /*call*/, const Gpus& gpus, GpuLimit count) {
  if (!count && gpus.empty()) throw Failure("there is no GPU");
  if (count && gpus.size() != *count)
    throw Failure("{} GPUs, not {}", gpus.size(), *count)
        .needs(gpus.size() < *count ? FaultClass::reboot : FaultClass::person);
}

void require_good_memory(Call& call, const Gpus& gpus, GpuLimit most_errors) {
  using enum GpuFacts::Repair;
  const auto broken = std::ranges::find(gpus, failed, &GpuFacts::memory_repair);
  if (broken != gpus.end())
    throw Failure("GPU {} could not remap a bad row of memory, and must be replaced",
                  broken - gpus.begin());
  for (size_t index = 0; index < gpus.size(); ++index) {
    const GpuFacts& gpu = gpus[index];
    if (gpu.memory_repair != none)
      throw Failure("GPU {} needs a reset to {} of memory", index,
                    gpu.memory_repair == row_pending ? "remap a bad row" : "retire a bad page")
          .needs(FaultClass::reset);
    if (!gpu.uncorrected_errors) {
      call.warnings.push_back(fmt::format("GPU {} has no ECC", index));
    } else if (*gpu.uncorrected_errors > most_errors.value_or(0)) {
      throw Failure("GPU {} has {} uncorrected ECC errors", index, *gpu.uncorrected_errors)
          .needs(FaultClass::reset);
    }
  }
}

void require_no_recovery(Call& /*call*/, const Gpus& gpus, GpuLimit /*unused*/) {
  auto gpu = std::ranges::find(gpus, nvml::kRecoveryByReboot, &GpuFacts::recovery_action);
  const FaultClass fault = gpu == gpus.end() ? FaultClass::reset : FaultClass::reboot;
  if (gpu == gpus.end())
    gpu = std::ranges::find_if(gpus, [](const auto& each) { return each.recovery_action != 0; });
  if (gpu != gpus.end())
    throw Failure("the driver asks for a {} for GPU {}", name_of(fault), gpu - gpus.begin())
        .needs(fault);
}

void require_full_speed(Call& call, const Gpus& gpus, GpuLimit failing_minutes) {
  for (size_t index = 0; index < gpus.size(); ++index) {
    const uint64_t minutes = gpus[index].slow_minutes;
    if (minutes == 0) continue;
    call.fail_unless(minutes < failing_minutes.value_or(6),
                     fmt::format("GPU {} was slowed down for heat or power in {} of the last {} "
                                 "minutes",
                                 index, minutes, GpuFacts::kSlowdownWindow.count()));
  }
}

/// Only the site knows whether a card is in a narrow slot. The speed of the link is not checked,
/// because it drops while a GPU is idle.
void require_pcie_width(Call& call, const Gpus& gpus, GpuLimit width) {
  for (size_t index = 0; index < gpus.size(); ++index) {
    const GpuFacts& gpu = gpus[index];
    const uint64_t wanted = width.value_or(gpu.widest_pcie);
    if (gpu.pcie_width != 0 && gpu.pcie_width < wanted)
      call.fail_unless(
          !width, fmt::format("GPU {} has {} PCIe lanes, not {}", index, gpu.pcie_width, wanted));
  }
}

void require_nvlinks(Call& call, const Gpus& gpus, GpuLimit links) {
  constexpr std::chrono::seconds kWindow = std::chrono::minutes(10);
  constexpr uint64_t kCrcErrorsInASecond = 100;
  Counters counters("nvlink", call.may_act);
  for (size_t index = 0; index < gpus.size(); ++index) {
    const GpuFacts& gpu = gpus[index];
    const uint64_t wanted = links.value_or(expected_nvlinks(gpu, gpus));
    if (!gpu.has_mig && gpu.active_nvlinks < wanted)
      throw Failure("GPU {} has {} active NVLinks, not {}", index, gpu.active_nvlinks, wanted)
          .needs(FaultClass::reset);
    const uint64_t recoveries =
        counters.rise(fmt::format("{} recoveries", index), gpu.nvlink_recoveries, kWindow);
    const uint64_t errors =
        counters.rise(fmt::format("{} crc", index), gpu.nvlink_crc_errors, kWindow);
    if (recoveries > 0 || errors > kCrcErrorsInASecond * kWindow.count())
      throw Failure("the NVLinks of GPU {} had {} and {} in 10 minutes", index,
                    counted(recoveries, "recovery event"), counted(errors, "CRC error"))
          .needs(FaultClass::reset);
  }
}

void require_fabric(Call& /*call*/, const Gpus& gpus, GpuLimit /*unused*/) {
  using enum GpuFacts::Fabric;
  // The fabric manager needs some minutes after a boot. The node then resumes itself.
  constexpr double kSecondsToStart = 600;
  const FaultClass fault =
      seconds_since_boot() > kSecondsToStart ? FaultClass::reboot : FaultClass::person;
  for (size_t index = 0; index < gpus.size(); ++index) {
    if (gpus[index].fabric == waiting)
      throw Failure("the fabric manager has not registered GPU {}", index).needs(fault);
    if (gpus[index].fabric == failed)
      throw Failure("the fabric manager has failed to register GPU {}", index).needs(fault);
  }
  // Before Hopper, NVML does not know the fabric's state.
  const std::string switches = "/proc/driver/nvidia-nvswitch/devices";
  if (gpus.empty() || gpus[0].fabric != none || usage::names_in(switches).empty()) return;
  const auto is_manager = [](Process& each) {
    return each.state().name == "nv-fabricmanage" && each.uid() <= last_system_uid();
  };
  if (std::ranges::none_of(processes(), is_manager))
    throw Failure("the node has NVSwitches, and nv-fabricmanager is not running").needs(fault);
}

/// This needs a person, so that no user can have a node rebooted.
void require_no_leftovers(Call& /*call*/, const Gpus& gpus, GpuLimit /*unused*/) {
  for (size_t index = 0; index < gpus.size(); ++index) {
    for (const unsigned pid : gpus[index].processes) {
      if (Process process(static_cast<pid_t>(pid)); is_left_over(process))
        throw Failure("GPU {} is used outside any job, by {}", index, process.description());
    }
  }
}

}  // namespace steward::health
