#include "node/usage/gpu_reader.h"

#include <cmath>

#include "core/base/duration.h"
#include "core/base/error.h"

namespace steward::usage {
namespace {

constexpr unsigned kMostItems = 1024;

double from_percent(double percent) { return std::clamp(percent / 100, 0.0, 1.0); }

GpuReading::Process& process_with(unsigned pid, GpuReading& reading) {
  const auto known = std::ranges::find(reading.processes, pid, &GpuReading::Process::pid);
  return known != reading.processes.end()
             ? *known
             : reading.processes.emplace_back(GpuReading::Process{pid});
}

}  // namespace

GpuReader::GpuReader(nvml::Library library) : nvml_(library) {
  if (const int result = nvml_.call("nvmlInit_v2"); result != nvml::kSuccess)
    throw Error("NVML does not start: {}", nvml_.error_text(result));
}

GpuReader::~GpuReader() {
  previous_.clear();
  nvml_.call("nvmlShutdown");
}

std::vector<GpuReading> GpuReader::read() {
  std::vector<GpuReading> readings;
  unsigned count = 0;
  nvml_.call("nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count; ++index) {
    nvml::Device device = nullptr;
    unsigned minor = 0;
    if (nvml_.call("nvmlDeviceGetHandleByIndex_v2", index, &device) != nvml::kSuccess ||
        nvml_.call("nvmlDeviceGetMinorNumber", device, &minor) != nvml::kSuccess)
      continue;
    for (const Instance& gpu : instances_of(device))
      readings.push_back(read_one(
          gpu, gpu.mig_id ? fmt::format("{}/{}", minor, *gpu.mig_id) : std::to_string(minor)));
  }
  // A GPU that comes back must not get the energy of the time between.
  std::erase_if(previous_, [&](const auto& entry) {
    return std::ranges::find(readings, entry.first, &GpuReading::id) == readings.end();
  });
  return readings;
}

std::vector<GpuReader::Instance> GpuReader::instances_of(nvml::Device device) const {
  unsigned has_mig = 0;
  unsigned pending = 0;
  nvml_.call("nvmlDeviceGetMigMode", device, &has_mig, &pending);
  if (has_mig == 0) return {{device, device}};
  std::vector<Instance> instances;
  unsigned count = 0;
  nvml_.call("nvmlDeviceGetMaxMigDeviceCount", device, &count);
  for (unsigned index = 0; index < count; ++index) {
    nvml::Device handle = nullptr;
    unsigned id = 0;
    // The compute instances of one GPU instance share its counters, so it is read once.
    if (nvml_.call("nvmlDeviceGetMigDeviceHandleByIndex", device, index, &handle) ==
            nvml::kSuccess &&
        nvml_.call("nvmlDeviceGetGpuInstanceId", handle, &id) == nvml::kSuccess &&
        std::ranges::find(instances, id, &Instance::mig_id) == instances.end())
      instances.push_back({handle, device, id});
  }
  return instances;
}

std::string GpuReader::text_of(const char* function, nvml::Device device) const {
  std::array<char, 97> text{};
  nvml_.call(function, device, text.data(), static_cast<unsigned>(text.size() - 1));
  return text.data();
}

GpuReading GpuReader::read_one(const Instance& gpu, std::string id) {
  Previous& previous = previous_[id];
  GpuReading reading{std::move(id), text_of("nvmlDeviceGetUUID", gpu.handle),
                     text_of("nvmlDeviceGetName", gpu.handle)};
  if (nvml::Memory memory{};
      nvml_.call("nvmlDeviceGetMemoryInfo_v2", gpu.handle, &memory) == nvml::kSuccess) {
    reading.memory = memory.used;
    reading.memory_size = memory.total;
  }
  const uint64_t since = std::exchange(previous.time, unix_milliseconds() * 1000);
  if (!gpu.mig_id) {
    if (since != 0) read_utilization(gpu.handle, since, reading);
    uint64_t energy = 0;
    const bool has_energy =
        nvml_.call("nvmlDeviceGetTotalEnergyConsumption", gpu.handle, &energy) == nvml::kSuccess;
    const Number before = std::exchange(previous.millijoules, has_energy ? energy : Number());
    if (has_energy && before && *before <= energy)
      reading.joules = static_cast<double>(energy - *before) / 1000;
  }
  read_counters(gpu, previous, reading);
  if (since != 0) read_processes(gpu.handle, since, reading);
  return reading;
}

/// The driver keeps its recent samples, which show a burst between two of our calls too.
void GpuReader::read_utilization(nvml::Device device, uint64_t since, GpuReading& reading) const {
  std::vector<nvml::Sample> samples(kMostItems);
  unsigned count = kMostItems;
  int type = 0;
  if (nvml_.call("nvmlDeviceGetSamples", device, nvml::kUtilizationSamples, since, &type, &count,
                 samples.data()) != nvml::kSuccess ||
      count == 0) {
    nvml::Utilization latest{};
    if (nvml_.call("nvmlDeviceGetUtilizationRates", device, &latest) != nvml::kSuccess) return;
    samples[0] = {UINT64_MAX, latest.gpu};
    count = 1;
  }
  samples.resize(std::min(count, kMostItems));
  constexpr uint64_t kLongestSample = 1'500'000;
  reading.is_continuous =
      std::ranges::min(samples, {}, &nvml::Sample::time).time <= since + kLongestSample;
  double sum = 0;
  for (const nvml::Sample& sample : samples) {
    sum += from_percent(sample.percent);
    reading.peak = std::max(reading.peak, from_percent(sample.percent));
  }
  reading.busy = sum / static_cast<double>(samples.size());
}

/// GPM, which GPUs have from Hopper on. It is the only source of a MIG instance's activity.
void GpuReader::read_counters(const Instance& gpu, Previous& previous, GpuReading& reading) const {
  nvml::GpmSupport support;
  nvml::GpmSample sample = nullptr;
  const std::shared_ptr<void> before = std::move(previous.counters);
  if (nvml_.call("nvmlGpmQueryDeviceSupport", gpu.parent, &support) != nvml::kSuccess ||
      support.is_supported == 0 || nvml_.call("nvmlGpmSampleAlloc", &sample) != nvml::kSuccess)
    return;
  const std::shared_ptr<void> now(
      sample, [library = nvml_](void* each) { library.call("nvmlGpmSampleFree", each); });
  const int result = gpu.mig_id ? nvml_.call("nvmlGpmMigSampleGet", gpu.parent, *gpu.mig_id, sample)
                                : nvml_.call("nvmlGpmSampleGet", gpu.parent, sample);
  if (result != nvml::kSuccess) return;
  previous.counters = now;
  nvml::GpmMetrics query{
      .count = 3,
      .first = before.get(),
      .second = sample,
      .metrics = {{{nvml::kGpmActivity}, {nvml::kGpmBusySms}, {nvml::kGpmTensor}}}};
  if (!before || nvml_.call("nvmlGpmMetricsGet", &query) != nvml::kSuccess) return;
  const auto share = [&](size_t index) {
    const nvml::GpmMetric& metric = query.metrics.at(index);
    const bool is_known = metric.result == nvml::kSuccess && std::isfinite(metric.value);
    return is_known ? std::optional(from_percent(metric.value)) : std::nullopt;
  };
  reading.sm = share(1);
  reading.tensor = share(2);
  if (const auto busy = share(0)) {
    constexpr double kNoise = 0.0005;
    reading.busy = *busy < kNoise ? 0 : *busy;
    reading.peak = std::max(reading.peak, *reading.busy);
    reading.is_continuous = true;
  }
}

void GpuReader::read_processes(nvml::Device device, uint64_t since, GpuReading& reading) const {
  std::vector<nvml::Process> running(kMostItems);
  for (const char* function :
       {"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetMPSComputeRunningProcesses_v3"}) {
    unsigned count = kMostItems;
    if (nvml_.call(function, device, &count, running.data()) != nvml::kSuccess) continue;
    reading.knows_processes_memory = true;
    for (const nvml::Process& each : std::span(running).first(std::min(count, kMostItems))) {
      if (each.memory != nvml::kNotAvailable) process_with(each.pid, reading).memory = each.memory;
    }
  }

  std::vector<nvml::ProcessSample> samples(kMostItems);
  unsigned count = kMostItems;
  const int result =
      nvml_.call("nvmlDeviceGetProcessUtilization", device, samples.data(), &count, since);
  reading.knows_processes_busy = result == nvml::kSuccess || result == nvml::kNotFound;
  samples.resize(result == nvml::kSuccess ? std::min(count, kMostItems) : 0);
  for (const nvml::ProcessSample& sample : samples) {
    GpuReading::Process& process = process_with(sample.pid, reading);
    const auto own = std::ranges::count(samples, sample.pid, &nvml::ProcessSample::pid);
    process.busy += from_percent(sample.sm) / static_cast<double>(own);
    process.peak = std::max(process.peak, from_percent(sample.sm));
  }
}

}  // namespace steward::usage
