#include "node/health/gpu_probe.h"

#include "node/health/check.h"
#include "node/health/counters.h"

namespace steward::health {

GpuProbe::GpuProbe() {
  if (!library_.is_loaded()) throw Error("NVML cannot be loaded: {}", dlerror());
  require(library_.call("nvmlInit_v2"), "NVML");
}

void GpuProbe::throw_if_fault(int result, std::string_view subject) const {
  // No power, no driver, a corrupt infoROM, and a driver of another version.
  constexpr std::array kForAPerson{8, 9, 14, 18};
  // An interrupt fault, a lost GPU, and an unknown error, which is what a GPU off the bus gives.
  constexpr std::array kForAReboot{11, 15, 999};
  const auto failure = [&](FaultClass fault) {
    return Failure("{}: {}", subject, library_.error_text(result)).needs(fault);
  };
  if (contains(kForAPerson, result)) throw failure(FaultClass::person);
  if (contains(kForAReboot, result)) throw failure(FaultClass::reboot);
  if (result == nvml::kResetRequired) throw failure(FaultClass::reset);
}

void GpuProbe::require(int result, std::string_view subject) const {
  throw_if_fault(result, subject);
  if (result != nvml::kSuccess) throw Error("{}: {}", subject, library_.error_text(result));
}

template <class... Args>
bool GpuProbe::ask(Gpu gpu, const char* function, Args... args) const {
  const int result = library_.call(function, gpu.handle, args...);
  if (result != nvml::kSuccess) throw_if_fault(result, fmt::format("GPU {}", gpu.index));
  return result == nvml::kSuccess;
}

Gpus GpuProbe::read(Detail detail, bool may_save) const {
  unsigned count = 0;
  require(library_.call("nvmlDeviceGetCount_v2", &count), "counting the GPUs");
  Gpus gpus(count);
  for (Gpu gpu{}; gpu.index < count; ++gpu.index) {
    require(library_.call("nvmlDeviceGetHandleByIndex_v2", gpu.index, &gpu.handle),
            fmt::format("GPU {}", gpu.index));
    if (detail >= Detail::memory) read_memory(gpu, gpus[gpu.index]);
    if (detail < Detail::all) continue;
    read_state(gpu, gpus[gpu.index]);
    read_links(gpu, gpus[gpu.index]);
  }
  if (detail < Detail::all) return gpus;
  Counters slowdowns("slowdown", may_save);
  for (size_t index = 0; GpuFacts & gpu : gpus)
    gpu.slow_minutes =
        slowdowns.minutes_with(std::to_string(index++), gpu.is_slow, GpuFacts::kSlowdownWindow);
  return gpus;
}

/// GPUs from Ampere on remap bad rows, and older ones retire bad pages.
void GpuProbe::read_memory(Gpu gpu, GpuFacts& facts) const {
  constexpr int kUncorrected = 1;
  constexpr int kVolatile = 0;
  unsigned corrected = 0;
  unsigned uncorrected = 0;
  unsigned is_pending = 0;
  unsigned has_failed = 0;
  if (ask(gpu, "nvmlDeviceGetRemappedRows", &corrected, &uncorrected, &is_pending, &has_failed)) {
    if (is_pending != 0) facts.memory_repair = GpuFacts::Repair::row_pending;
    if (has_failed != 0) facts.memory_repair = GpuFacts::Repair::failed;
  } else if (ask(gpu, "nvmlDeviceGetRetiredPagesPendingStatus", &is_pending) && is_pending != 0) {
    facts.memory_repair = GpuFacts::Repair::page_pending;
  }
  uint64_t errors = 0;
  const int result =
      library_.call("nvmlDeviceGetTotalEccErrors", gpu.handle, kUncorrected, kVolatile, &errors);
  if (result == nvml::kNotSupported) return;
  require(result, fmt::format("GPU {}", gpu.index));
  facts.uncorrected_errors = errors;
}

void GpuProbe::read_state(Gpu gpu, GpuFacts& facts) const {
  std::array<char, 97> model{};
  ask(gpu, "nvmlDeviceGetName", model.data(), static_cast<unsigned>(model.size() - 1));
  facts.model = model.data();
  unsigned mig = 0;
  unsigned pending_mig = 0;
  facts.has_mig = ask(gpu, "nvmlDeviceGetMigMode", &mig, &pending_mig) && mig != 0;
  nvml::FieldValue recovery{.field = nvml::kRecoveryActionField};
  if (ask(gpu, "nvmlDeviceGetFieldValues", 1, &recovery) && recovery.result == nvml::kSuccess)
    facts.recovery_action = recovery.value;
  uint64_t reasons = 0;
  if (ask(gpu, "nvmlDeviceGetCurrentClocksEventReasons", &reasons) ||
      ask(gpu, "nvmlDeviceGetCurrentClocksThrottleReasons", &reasons))
    facts.is_slow = (reasons & nvml::kHardwareSlowdown) != 0;
  std::vector<nvml::Process> processes(1024);
  auto count = static_cast<unsigned>(processes.size());
  if (!ask(gpu, "nvmlDeviceGetComputeRunningProcesses_v3", &count, processes.data())) return;
  for (const nvml::Process& process : std::span(processes).first(count))
    facts.processes.push_back(process.pid);
}

void GpuProbe::read_links(Gpu gpu, GpuFacts& facts) const {
  ask(gpu, "nvmlDeviceGetCurrPcieLinkWidth", &facts.pcie_width);
  ask(gpu, "nvmlDeviceGetMaxPcieLinkWidth", &facts.widest_pcie);
  for (unsigned link = 0; link < nvml::kMostNvLinks; ++link) {
    if (int is_active = 0;
        !ask(gpu, "nvmlDeviceGetNvLinkState", link, &is_active) || is_active == 0)
      continue;
    const auto count_of = [&](int counter) {
      uint64_t count = 0;
      return ask(gpu, "nvmlDeviceGetNvLinkErrorCounter", link, counter, &count) ? count : 0;
    };
    ++facts.active_nvlinks;
    facts.nvlink_recoveries += count_of(nvml::kNvLinkRecoveries);
    facts.nvlink_crc_errors +=
        count_of(nvml::kNvLinkFlitCrcErrors) + count_of(nvml::kNvLinkDataCrcErrors);
  }
  nvml::FabricInfo fabric{};
  if (!ask(gpu, "nvmlDeviceGetGpuFabricInfo", &fabric) || fabric.state == 0) return;
  using enum GpuFacts::Fabric;
  facts.fabric = fabric.result == nvml::kSuccess ? ready : failed;
  if (fabric.state != nvml::kFabricCompleted) facts.fabric = waiting;
}

}  // namespace steward::health
