#include "node/agent/exporter.h"

#include "core/base/exposition.h"

namespace steward::agent {
namespace {

using usage::GpuReading;
using Meters = std::map<uint32_t, usage::JobMeter>;
using State = usage::JobMeter::State;
using Value = std::optional<double>;

struct JobSeries {
  const char* name;
  const char* help;
  Value (*of)(const State&);
};

Value user_seconds(const State& job) {
  const CgroupUse& use = job.report.use;
  return use.cpu_seconds ? Value(*use.cpu_seconds - use.system_seconds) : std::nullopt;
}

Value anonymous_memory(const State& job) {
  const Number memory = job.latest.use.memory;
  return memory ? Value(*memory - job.latest.shared_memory) : std::nullopt;
}

constexpr auto kJobSeries = std::to_array<JobSeries>({
    {"cgroup_cpu_total_seconds", "CPU time of the job",
     [](const State& job) { return job.report.use.cpu_seconds; }},
    {"cgroup_cpu_user_seconds", "CPU time in user mode", user_seconds},
    {"cgroup_cpu_system_seconds", "CPU time in the kernel",
     [](const State& job) {
       return user_seconds(job) ? Value(job.report.use.system_seconds) : Value();
     }},
    {"cgroup_cpus", "CPUs in the job's cpuset",
     [](const State& job) { return Value(job.report.cpus); }},
    {"cgroup_uid", "The job's user", [](const State& job) { return Value(job.report.uid); }},
    {"cgroup_memory_rss_bytes", "Anonymous memory", anonymous_memory},
    {"cgroup_memory_shmem_bytes", "Shared memory and tmpfs",
     [](const State& job) {
       return anonymous_memory(job) ? Value(job.latest.shared_memory) : Value();
     }},
    {"cgroup_memory_cache_bytes", "Page cache",
     [](const State& job) { return Value(job.latest.use.cache); }},
    {"cgroup_memory_used_bytes", "All that is charged to the job",
     [](const State& job) { return anonymous_memory(job) ? Value(job.latest.charged) : Value(); }},
    {"cgroup_memory_total_bytes", "The job's limit",
     [](const State& job) { return Value(job.report.memory_limit); }},
});

struct GpuSeries {
  const char* name;
  const char* help;
  Value (*of)(const GpuReading&);
};

constexpr auto kGpuSeries = std::to_array<GpuSeries>({
    {"nvidia_gpu_duty_cycle", "Percent of the time in which a kernel ran",
     [](const GpuReading& gpu) { return gpu.busy ? Value(*gpu.busy * 100) : Value(); }},
    {"nvidia_gpu_graphics_util_percent", "The same, from 0 to 1",
     [](const GpuReading& gpu) { return gpu.busy; }},
    {"nvidia_gpu_memory_used_bytes", "GPU memory in use",
     [](const GpuReading& gpu) { return Value(gpu.memory); }},
    {"nvidia_gpu_memory_total_bytes", "The GPU's memory",
     [](const GpuReading& gpu) { return Value(gpu.memory_size); }},
    {"nvidia_gpu_power_usage_milliwatts", "Mean power since the previous sample",
     [](const GpuReading& gpu) { return gpu.watts ? Value(*gpu.watts * 1000) : Value(); }},
});

void add_gpu_series(const GpuSeries& series, const Meters& meters, Exposition& out) {
  out.begin(series.name, series.help);
  for (const auto& [id, meter] : meters) {
    if (!meter.has_current_gpus()) continue;
    for (const GpuReading& gpu : meter.latest_gpus()) {
      if (const Value value = series.of(gpu))
        out.add({{"jobid", std::to_string(id)},
                 {"minor_number", gpu.id.substr(0, gpu.id.find('/'))},
                 {"uuid", gpu.uuid},
                 {"name", gpu.model}},
                *value);
    }
  }
}

}  // namespace

std::string jobstats_series(const Meters& meters) {
  Exposition out;
  for (const JobSeries& series : kJobSeries) {
    out.begin(series.name, series.help);
    for (const auto& [id, meter] : meters) {
      const bool is_running = meter.cgroup() && !meter.state().has_ended;
      if (const Value value = is_running ? series.of(meter.state()) : std::nullopt)
        out.add({{"jobid", std::to_string(id)}, {"step", ""}, {"task", ""}}, *value);
    }
  }
  for (const GpuSeries& series : kGpuSeries) add_gpu_series(series, meters, out);
  return out.text();
}

Exporter::Exporter(Address address) : server_({.address = std::move(address)}) {
  server_.on_get([this](const http::PageRequest& request) {
    if (request.path != "/metrics") return http::Page::text(404, "The series are at /metrics");
    const std::lock_guard lock(mutex_);
    return http::Page{200, Exposition::kContentType, text_};
  });
  server_.start();
}

void Exporter::publish(std::string text) {
  const std::lock_guard lock(mutex_);
  text_ = std::make_shared<std::string>(std::move(text));
}

}  // namespace steward::agent
