// Stands in for NVML in the tests of steward-agent. The file $GPU_STATE has a line for each GPU, in
// NVML's order, and is read at each call:
//
//   MINOR KIND PERCENT MIB [PID PERCENT MIB]...
//
// KIND is `old` for a GPU without GPM, `new` for one with it, or `hung`. A line of KIND `mig` is
// an instance of the GPU before it, and its MINOR is the id of that instance. Each GPU draws
// 100 W. Its SMs are half as busy as the GPU, and its tensor cores a quarter.
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "node/usage/nvml.h"

using namespace steward::nvml;

namespace {

struct Gpu {
  struct User {
    unsigned pid, percent;
    uint64_t mebibytes;
  };
  unsigned minor = 0;
  std::string kind;
  unsigned percent = 0;
  uint64_t mebibytes = 0;
  std::vector<User> users;
};

std::vector<Gpu> all() {
  std::vector<Gpu> gpus;
  std::ifstream file(std::getenv("GPU_STATE"));
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    Gpu& gpu = gpus.emplace_back();
    words >> gpu.minor >> gpu.kind >> gpu.percent >> gpu.mebibytes;
    for (Gpu::User user{}; words >> user.pid >> user.percent >> user.mebibytes;)
      gpu.users.push_back(user);
  }
  return gpus;
}

// A handle is the number of its line, from 1.
size_t line_of(Device device) { return reinterpret_cast<size_t>(device) - 1; }
Device handle_of(size_t line) { return reinterpret_cast<Device>(line + 1); }

Gpu gpu_of(Device device) {
  while (all().at(line_of(device)).kind == "hung") usleep(20'000);
  return all().at(line_of(device));
}

std::vector<Device> instances_of(Device device) {
  std::vector<Device> found;
  const std::vector<Gpu> gpus = all();
  for (size_t line = line_of(device) + 1; line < gpus.size() && gpus[line].kind == "mig"; ++line)
    found.push_back(handle_of(line));
  return found;
}

std::vector<Device> whole_gpus() {
  std::vector<Device> found;
  const std::vector<Gpu> gpus = all();
  for (size_t line = 0; line < gpus.size(); ++line) {
    if (gpus[line].kind != "mig") found.push_back(handle_of(line));
  }
  return found;
}

template <class Value, class Given>
int give(Value* out, Given value) {
  *out = static_cast<Value>(value);
  return kSuccess;
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return kSuccess; }
int nvmlDeviceGetCount_v2(unsigned* count) { return give(count, whole_gpus().size()); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  return give(device, whole_gpus().at(index));
}
int nvmlDeviceGetMinorNumber(Device device, unsigned* minor) {
  return give(minor, gpu_of(device).minor);
}

int nvmlDeviceGetUUID(Device device, char* text, unsigned size) {
  std::snprintf(text, size, "GPU-%zu", line_of(device));
  return kSuccess;
}

int nvmlDeviceGetName(Device device, char* text, unsigned size) {
  std::snprintf(text, size, "Stand-in %s", gpu_of(device).kind.c_str());
  return kSuccess;
}

int nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending) {
  return give(current, *pending = instances_of(device).empty() ? 0 : 1);
}
int nvmlDeviceGetMaxMigDeviceCount(Device, unsigned* count) { return give(count, 7); }
int nvmlDeviceGetMigDeviceHandleByIndex(Device device, unsigned index, Device* instance) {
  return index < instances_of(device).size() ? give(instance, instances_of(device)[index])
                                             : kNotFound;
}
int nvmlDeviceGetGpuInstanceId(Device device, unsigned* id) {
  return give(id, gpu_of(device).minor);
}

// The sizes are those that an H100 80GB gives with driver 580.
int nvmlDeviceGetMemoryInfo_v2(Device device, Memory* memory) {
  if (memory->version != 33'554'472) return kNotSupported;
  return give(memory, Memory{.total = 85'520'809'984,
                             .reserved = 503'316'480,
                             .used = gpu_of(device).mebibytes << 20});
}

int nvmlDeviceGetTotalEnergyConsumption(Device, uint64_t* millijoules) {
  return give(millijoules, std::chrono::steady_clock::now().time_since_epoch() /
                               std::chrono::milliseconds(1) * 100);
}

// The work comes in bursts, and the latest sample always misses it.
int nvmlDeviceGetUtilizationRates(Device, Utilization* rates) { return give(rates, Utilization{}); }

int nvmlDeviceGetSamples(Device device, int type, uint64_t since, int*, unsigned* count,
                         Sample* samples) {
  if (type != kUtilizationSamples) return kNotSupported;
  *count = 100;
  const unsigned percent = gpu_of(device).percent;
  for (unsigned index = 0; index < *count; ++index)
    samples[index] = {since + index + 1, index < percent ? 100U : 0U};
  return kSuccess;
}

int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count, Process* processes) {
  *count = 0;
  for (const Gpu::User& user : gpu_of(device).users)
    processes[(*count)++] = {.pid = user.pid, .memory = user.mebibytes << 20};
  return kSuccess;
}

int nvmlDeviceGetProcessUtilization(Device device, ProcessSample* samples, unsigned* count,
                                    uint64_t) {
  const Gpu gpu = gpu_of(device);
  if (gpu.kind == "mig") return kNotSupported;
  *count = 0;
  for (const Gpu::User& user : gpu.users) {
    if (user.percent > 0) samples[(*count)++] = {.pid = user.pid, .sm = user.percent};
  }
  if (*count > 0) return kSuccess;
  // The real one leaves the count as it was.
  *count = 1024;
  return kNotFound;
}

int nvmlGpmQueryDeviceSupport(Device device, GpmSupport* support) {
  return give(&support->is_supported,
              support->version == kGpmVersion && gpu_of(device).kind == "new");
}
int nvmlGpmSampleAlloc(GpmSample* sample) { return give(sample, new double()); }
int nvmlGpmSampleFree(GpmSample sample) {
  delete static_cast<double*>(sample);
  return kSuccess;
}
int nvmlGpmSampleGet(Device device, GpmSample sample) {
  return give(static_cast<double*>(sample), gpu_of(device).percent);
}
int nvmlGpmMigSampleGet(Device device, unsigned id, GpmSample sample) {
  for (Device instance : instances_of(device)) {
    if (gpu_of(instance).minor == id) return nvmlGpmSampleGet(instance, sample);
  }
  return kNotFound;
}

int nvmlGpmMetricsGet(GpmMetrics* query) {
  const double percent = *static_cast<double*>(query->second);
  for (unsigned index = 0; index < query->count; ++index) {
    GpmMetric& metric = query->metrics.at(index);
    metric.result = kSuccess;
    metric.value = percent / (metric.id == kGpmActivity ? 1 : metric.id == kGpmBusySms ? 2 : 4);
  }
  return kSuccess;
}

}  // extern "C"
