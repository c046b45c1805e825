// NVIDIA's GPUs, through NVML where it is installed, or through NVIDIA's own tools.
#include <array>

#include "node/health/arguments.h"
#include "node/health/program.h"
#include "node/usage/nvml.h"

namespace steward::health {
namespace {

/// Loaded when a check first needs it. The names and numbers are those of nvml.h.
class Nvml {
 public:
  static const Nvml& loaded(Call& call) {
    call.allow(program_timeout(), Status::failed);  // Without persistence mode it takes seconds.
    static const Nvml kLibrary;
    return kLibrary;
  }

  /// Throws if any GPU does not respond.
  std::vector<void*> devices() const {
    unsigned count = 0;
    require(library_.call("nvmlDeviceGetCount_v2", &count), "counting the GPUs");
    std::vector<void*> handles(count);
    for (unsigned index = 0; index < count; ++index)
      require(library_.call("nvmlDeviceGetHandleByIndex_v2", index, &handles[index]),
              fmt::format("GPU {}", index));
    return handles;
  }

  /// The count since the driver was loaded. Nullopt if the GPU has no ECC.
  std::optional<uint64_t> uncorrected_errors(void* device, size_t index) const {
    constexpr int kUncorrected = 1;
    constexpr int kVolatile = 0;
    unsigned long long count = 0;
    if (!ask(index, "nvmlDeviceGetTotalEccErrors", device, kUncorrected, kVolatile, &count))
      return std::nullopt;
    return count;
  }

  /// Why the GPU's memory cannot be used as it is; empty if it can. GPUs from Ampere on remap bad
  /// rows, and older ones retire bad pages.
  std::string_view memory_repair_fault(void* device, size_t index) const {
    unsigned corrected = 0;
    unsigned uncorrected = 0;
    unsigned is_pending = 0;
    unsigned has_failed = 0;
    if (ask(index, "nvmlDeviceGetRemappedRows", device, &corrected, &uncorrected, &is_pending,
            &has_failed)) {
      if (has_failed != 0) return "could not remap a bad row of memory, and must be replaced";
      return is_pending != 0 ? "needs a reset to remap a bad row of memory" : "";
    }
    ask(index, "nvmlDeviceGetRetiredPagesPendingStatus", device, &is_pending);
    return is_pending != 0 ? "needs a reset to retire a bad page of memory" : "";
  }

 private:
  /// No power, no driver, an interrupt fault, a corrupt infoROM, a lost GPU, a reset is needed, a
  /// driver of another version, and an unknown error, which is what a GPU off the bus gives.
  static constexpr std::array kFaults{8, 9, 11, 14, 15, 16, 18, 999};

  Nvml() {
    if (!library_.is_loaded()) throw Error("NVML cannot be loaded: {}", dlerror());
    require(library_.call("nvmlInit_v2"), "NVML");
  }

  /// False if this driver or this GPU does not have the feature.
  template <class... Args>
  bool ask(size_t index, const char* name, Args... args) const {
    const int result = library_.call(name, args...);
    if (result != nvml::kNotSupported) require(result, fmt::format("GPU {}", index));
    return result != nvml::kNotSupported;
  }

  void require(int result, std::string_view subject) const {
    if (result == 0) return;
    const char* cause = library_.error_text(result);
    if (contains(kFaults, result)) throw Failure("{}: {}", subject, cause);
    throw Error("{}: {}", subject, cause);
  }

  nvml::Library library_;
};

void check_count(Call& call) {
  const uint64_t wanted = read_number(Arguments(call.words, 1, 1, "COUNT")[0]);
  call.arguments_are_valid();
  const size_t found = Nvml::loaded(call).devices().size();
  if (found != wanted) throw Failure("{} GPUs, not {}", found, wanted);
}

void check_ecc(Call& call) {
  const Arguments arguments(call.words, 0, 1, "[MAX]");
  const uint64_t most = arguments[0].empty() ? 0 : read_number(arguments[0]);
  call.arguments_are_valid();
  const Nvml& nvml = Nvml::loaded(call);
  const std::vector<void*> devices = nvml.devices();
  for (size_t index = 0; index < devices.size(); ++index) {
    if (const auto fault = nvml.memory_repair_fault(devices[index], index); !fault.empty())
      throw Failure("GPU {} {}", index, fault);
    const auto errors = nvml.uncorrected_errors(devices[index], index);
    if (!errors) call.warnings.push_back(fmt::format("GPU {} has no ECC", index));
    if (errors > most) throw Failure("GPU {} has {} uncorrected ECC errors", index, *errors);
  }
}

void require_success(Call& call, const Strings& command) {
  call.arguments_are_valid();
  call.allow(program_timeout(), Status::failed);
  const ProgramResult ran = run(command, Keep::output_and_errors);
  if (ran.code != 0)
    throw Failure("{} returned {}{}", command[0], ran.code, last_line_suffix(ran.output));
}

void check_healthmon(Call& call) {
  require_success(call, words_of("NVIDIA_HEALTHMON", "nvidia-healthmon") +
                            words_of("NVIDIA_HEALTHMON_ARGS", "-e -v"));
}

void check_smi(Call& call) {
  require_success(call, words_of("NVIDIA_SMI_HEALTHMON", "nvidia-smi") +
                            words_of("NVIDIA_SMI_HEALTHMON_ARGS", ""));
}

}  // namespace

extern const Family kGpuChecks{
    {"check_gpu_count", check_count},
    {"check_gpu_ecc", check_ecc},
    {"check_nv_healthmon", check_healthmon},
    {"check_nvsmi_healthmon", check_smi},
};

}  // namespace steward::health
