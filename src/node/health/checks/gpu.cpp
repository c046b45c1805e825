// NVIDIA's GPUs, through NVML where it is installed, or through NVIDIA's own tools.
#include "node/health/arguments.h"
#include "node/health/gpu_probe.h"
#include "node/health/gpu_rules.h"
#include "node/health/program.h"
#include "node/health/xid.h"

namespace steward::health {
namespace {

using Detail = GpuProbe::Detail;

struct GpuPart {
  std::string_view name;
  void (*require)(Call&, const Gpus&, GpuLimit);
  std::string_view argument;
  Detail detail = Detail::all;
  uint64_t largest_argument = UINT64_MAX;
};

constexpr GpuPart kCount{"count", require_gpu_count, "COUNT", Detail::count};
constexpr GpuPart kEcc{"ecc", require_good_memory, "[MAX]", Detail::memory};
constexpr GpuPart kRecovery{"recovery", require_no_recovery};
constexpr GpuPart kSlowdown{"slowdown", require_full_speed, "[MINUTES]", Detail::all,
                            GpuFacts::kSlowdownWindow.count()};
constexpr GpuPart kPcie{"pcie", require_pcie_width, "[LANES]"};
constexpr GpuPart kNvlink{"nvlink", require_nvlinks, "[LINKS]"};
constexpr GpuPart kFabric{"fabric", require_fabric};
constexpr GpuPart kProcesses{"processes", require_no_leftovers};
constexpr std::array kParts{kCount, kEcc,    kRecovery, kSlowdown,
                            kPcie,  kNvlink, kFabric,   kProcesses};

Gpus read_gpus(Call& call, Detail detail) {
  const GpuSnapshot snapshot(checked_node());
  if (std::optional<Gpus> recent = snapshot.read()) return *std::move(recent);
  call.allow(program_timeout(), Status::failed);  // Without persistence mode it takes seconds.
  static const GpuProbe kProbe;
  if (call.may_act) snapshot.request();
  return kProbe.read(detail, call.may_act);
}

GpuLimit read_limit(const Arguments& arguments) {
  return arguments[0].empty() ? GpuLimit() : read_number(arguments[0]);
}

template <const GpuPart& kPart>
void check_part(Call& call) {
  const size_t most = kPart.argument.empty() ? 0 : 1;
  const GpuLimit limit = read_limit(
      Arguments(call.words, kPart.argument.starts_with('[') ? 0 : most, most, kPart.argument));
  if (limit > kPart.largest_argument)
    throw Invalid("the number can be at most {}", kPart.largest_argument);
  call.arguments_are_valid();
  kPart.require(call, read_gpus(call, kPart.detail), limit);
}

Strings read_excluded_parts(const Arguments& arguments) {
  Strings names{"xid"};
  for (const GpuPart& part : kParts) names.emplace_back(part.name);
  Strings excluded;
  for (const std::string list = join(arguments.values('x'), ",");
       const std::string_view name : split(list, ", ")) {
    if (!contains(names, name))
      throw Invalid("-x {} is not one of {}", excerpt(name), join(names, ", "));
    excluded.emplace_back(name);
  }
  return excluded;
}

void check_all_parts(Call& call) {
  const Arguments arguments(call.words, "x:");
  if (arguments.rest().size() > 1) throw Invalid("expected [-x PART,...] [COUNT]");
  const Strings excluded = read_excluded_parts(arguments);
  const GpuLimit count = read_limit(arguments);
  call.arguments_are_valid();
  // This comes first, because NVML may hang after an Xid.
  if (!contains(excluded, "xid")) require_no_xids(call, {});
  if (call.reads_only_kernel_log) return;
  const Gpus gpus = read_gpus(call, Detail::all);
  std::optional<Failure> worst;
  for (const GpuPart& part : kParts) {
    try {
      if (!contains(excluded, part.name))
        part.require(call, gpus, part.name == kCount.name ? count : GpuLimit());
    } catch (const Failure& failure) {
      if (!worst || failure.fault > worst->fault) worst = failure;
    }
  }
  if (worst) throw Failure(*worst);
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
    {"check_gpu", check_all_parts, true, FaultClass::reboot},
    {"check_gpu_count", check_part<kCount>, false, FaultClass::reboot},
    {"check_gpu_ecc", check_part<kEcc>, false, FaultClass::reboot},
    {"check_gpu_fabric", check_part<kFabric>, false, FaultClass::reboot},
    {"check_gpu_nvlink", check_part<kNvlink>, false, FaultClass::reboot},
    {"check_gpu_pcie", check_part<kPcie>, false, FaultClass::reboot},
    {"check_gpu_processes", check_part<kProcesses>, false, FaultClass::reboot},
    {"check_gpu_recovery", check_part<kRecovery>, false, FaultClass::reboot},
    {"check_gpu_slowdown", check_part<kSlowdown>, false, FaultClass::reboot},
    {"check_nv_healthmon", check_healthmon},
    {"check_nvsmi_healthmon", check_smi},
};

}  // namespace steward::health
