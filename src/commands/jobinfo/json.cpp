#include <array>

#include "commands/jobinfo/advice.h"
#include "commands/jobinfo/explanation.h"
#include "commands/jobinfo/views.h"
#include "core/model/json_members.h"

namespace steward::jobinfo {
namespace {

struct Members : JsonMembers {
  void cost(std::optional<Money> amount, const Setting& setting) const {
    money("cost", amount);
    text("currency", amount ? setting.currency : "");
  }
  void reading(std::string_view key, const std::optional<Reading>& value) const {
    object_if(value.has_value(), key, [&] {
      count("bytes", value->amount);
      text("node", value->node);
    });
  }
  void spread(std::string_view key, const std::optional<ArraySummary::Spread>& value) const {
    object_if(value.has_value(), key, [&] {
      real("least", value->least);
      real("median", value->median);
      real("most", value->most);
    });
  }
};

void write_owner(const MeasuredRun& run, const Members& out) {
  out.json.key("name").text(run.name);
  out.text("user", run.user);
  out.text("account", run.account);
  out.text("partition", run.partition);
}

void write_usage(const JobUsage& usage, const Members& out) {
  const bool is_split = usage.user_seconds + usage.system_seconds > 0;
  out.real("cpu_seconds", usage.cpu_seconds);
  out.real("user_seconds", is_split ? std::optional(usage.user_seconds) : std::nullopt);
  out.real("system_seconds", is_split ? std::optional(usage.system_seconds) : std::nullopt);
  out.count("memory_used", usage.memory);
  out.json.key("memory_includes_cache").boolean(usage.memory_includes_cache);
  out.reading("max_memory", usage.most_memory);
  out.reading("max_disk_write", usage.most_written);
  out.reading("max_disk_read", usage.most_read);
  out.reading("max_gpu_memory", usage.most_gpu_memory);
  out.json.key("gpu_percent").object([&] {
    for (const auto& [node, percent] : usage.gpu_percent_by_node) out.count(node, percent);
  });
  out.real("cpu_efficiency", usage.cpu_efficiency);
  out.real("memory_efficiency", usage.memory_efficiency);
  out.real("time_efficiency", usage.time_efficiency);
}

void write_gpu(const GpuUse& gpu, const Members& out) {
  out.real("busy", gpu.busy.mean());
  out.real("busy_peak", gpu.busy.mean() ? std::optional(gpu.peak) : std::nullopt);
  out.real("sm", gpu.sm.mean());
  out.real("tensor", gpu.tensor.mean());
  out.count("memory_used", gpu.memory);
  out.count("memory_size", gpu.memory_size);
  out.real("joules", gpu.joules);
}

void write_measurement(const Measurement& measured, const Members& out) {
  const CgroupUse& total = measured.total;
  out.json.key("complete").boolean(measured.is_complete);
  out.real("seconds", measured.seconds);
  out.real("cpu_seconds", total.cpu_seconds);
  out.count("memory", total.memory);
  out.count("cache", total.cache);
  out.count("oom_kills", total.oom_kills);
  out.count("read", total.read);
  out.count("written", total.written);
  out.real("cpu_stall_seconds", total.cpu_stall_seconds);
  out.real("memory_stall_seconds", total.memory_stall_seconds);
  out.real("io_stall_seconds", total.io_stall_seconds);
  out.json.key("nodes").array(measured.nodes, [&](const Measurement::Node& node) {
    out.json.object([&] {
      out.text("node", node.name);
      out.real("cpu_seconds", total.cpu_seconds ? std::optional(node.cpu_seconds) : std::nullopt);
      out.count("memory", total.memory ? node.memory : Number());
    });
  });
  out.object_if(measured.gpu_count > 0, "all_gpus", [&] {
    out.json.key("complete").boolean(measured.has_all_gpus);
    out.count("count", measured.gpu_count);
    out.count("idle", measured.idle_gpu_count);
    write_gpu(measured.all_gpus, out);
  });
  out.json.key("gpus").array(measured.gpus, [&](const Measurement::Gpu& gpu) {
    out.json.object([&] {
      out.text("node", gpu.node);
      out.text("id", gpu.use.id);
      out.text("model", gpu.use.model);
      out.json.key("shared").boolean(gpu.use.is_shared);
      write_gpu(gpu.use, out);
    });
  });
}

void write_run(const MeasuredRun& run, const Setting& setting, const Members& out) {
  const bool has_status = run.is_over() && run.start != 0 && !run.was_refused() &&
                          (run.wait_status != 0 || run.state == "COMPLETED");
  const bool is_waiting = run.phase == JobRecord::Phase::waiting;
  out.text("state", run.state);
  out.count("exit_code", has_status ? Number(run.exit_status()) : Number());
  out.nonzero("signal", has_status ? run.signal() : 0);
  out.text("reason", is_waiting ? run.reason : "");
  out.text("dependency", is_waiting ? run.dependency : "");
  out.text("explanation", is_waiting ? why_it_waits(run) : why_it_ended(run));
  out.nonzero("submit", run.submit);
  out.nonzero("expected_start", run.expected_start);
  out.nonzero("start", run.start);
  out.nonzero("end", run.end);
  out.count("wait_seconds",
            run.start == 0 ? Number() : std::max<int64_t>(run.start - run.submit, 0));
  out.count("elapsed_seconds", run.seconds_used);
  out.nonzero("limit_seconds",
              run.minutes_allowed == kUnlimited ? 0 : run.minutes_allowed.value_or(0) * 60);
  out.text("nodes", run.nodes);
  out.count("node_count", run.node_count);
  out.count("cores", run.cores());
  out.count("cpus", run.cpus);
  out.count("gpus", run.gpus);
  out.nonzero("memory_reserved", run.memory << 20);
  write_usage(run.usage, out);
  out.text("measured_by", run.usage.is_from_agent ? "steward-agent" : "slurm");
  out.object_if(run.measurement != nullptr, "measurement",
                [&] { write_measurement(*run.measurement, out); });
  out.cost(run.cost, setting);
  out.text("why_no_gpu_data", run.usage.gpu_percent_by_node.empty() ? run.why_no_gpu_data : "");
  out.json.key("node_faults").array(run.node_faults, [&](const NodeEvent& fault) {
    out.json.object([&] {
      out.text("node", fault.node);
      out.nonzero("time", fault.time);
      out.text("event", std::string(fault.kind_name()));
      out.text("text", fault.text);
    });
  });
  out.text("note", join(notes_on(run), " "));
}

}  // namespace

void write_json(const JobHistory& job, const Setting& setting, JsonWriter& json) {
  const Members out{{json}};
  const MeasuredRun& run = job.latest();
  json.object([&] {
    out.text("kind", "job");
    out.text("job", run.label());
    out.count("job_id", run.id);
    write_owner(run, out);
    write_run(run, setting, out);
    json.key("advice").texts(advice_for(std::array{&run}, setting.seconds_between_samples));
    json.key("earlier_runs")
        .array(std::span(job.runs).first(job.runs.size() - 1), [&](const MeasuredRun& each) {
          json.object([&] { write_run(each, setting, out); });
        });
  });
}

void write_json(const ArraySummary& summary, const Setting& setting, JsonWriter& json) {
  const Members out{{json}};
  const MeasuredRun& first = *summary.runs[0];
  json.object([&] {
    out.text("kind", "array");
    out.text("job", std::to_string(first.array_id));
    write_owner(first, out);
    out.count("task_count", summary.tasks.size());
    json.key("states").object([&] {
      for (const auto& each : summary.by_state) {
        json.key(each.first).object([&] {
          out.count("count", each.second.size());
          out.text("tasks", each.second.text());
        });
      }
    });
    out.text("requeued", summary.requeued.text());
    out.nonzero("submit", summary.submit);
    out.nonzero("start", summary.start);
    out.nonzero("end", summary.end);
    out.real("cpu_seconds", summary.cpu_seconds);
    out.spread("elapsed_seconds", summary.seconds);
    out.spread("memory_used", summary.memory);
    json.key("memory_includes_cache").boolean(summary.memory_includes_cache);
    out.spread("cpu_efficiency", summary.cpu_efficiency);
    out.spread("memory_efficiency", summary.memory_efficiency);
    out.spread("gpu_efficiency", summary.gpu_efficiency);
    out.count("measured_by_agent", summary.measured_by_agent);
    json.key("outliers").array(summary.outliers, [&](const ArraySummary::Outlier& outlier) {
      json.object([&] {
        out.text("job", outlier.run->label());
        out.text("remark", outlier.remark);
        write_run(*outlier.run, setting, out);
      });
    });
    out.cost(summary.cost, setting);
    json.key("advice").texts(advice_for(summary.runs, setting.seconds_between_samples));
  });
}

}  // namespace steward::jobinfo
