#include <fmt/core.h>

#include "commands/torque/job_attributes.h"
#include "commands/torque/submit/resources.h"

namespace steward::torque {

Layout Resources::layout_of_chunks() const {
  // Resources given outside `select` apply to every chunk, and may replace the chunks' memory.
  std::vector<Chunk> chunks = chunks_;
  for (Chunk& chunk : chunks) {
    if (cpus_per_node_) chunk.cpus = cpus_per_node_;
    if (mpi_tasks_per_node_) chunk.ranks = mpi_tasks_per_node_;
    if (threads_) chunk.threads = threads_;
    if (gpus_per_node_) chunk.gpus = gpus_per_node_;
    if (!memory_.is_of_chunks) chunk.memory.reset();
  }
  const bool has_amounts_per_node =
      tasks_per_node_ || accelerators_ || wants_accelerator_ ||
      (memory_.amount != 0 && !memory_.is_of_chunks && !memory_.is_per_cpu());
  using enum Placement::Arrangement;
  return Layout::of(chunks, has_amounts_per_node && placement_.arrangement == free
                                ? scatter
                                : placement_.arrangement);
}

Layout Resources::layout() const {
  Layout layout{.nodes = nodes_.count,
                .tasks = nodes_.tasks,
                .tasks_per_node = mpi_tasks_per_node_ ? mpi_tasks_per_node_ : nodes_.tasks_on_each,
                .cpus_per_node = cpus_per_node_,
                .gpus = nodes_.gpus,
                .gpus_per_node = gpus_per_node_ ? gpus_per_node_ : nodes_.gpus_on_each};
  if (mpi_tasks_per_node_ && cpus_per_node_)
    layout.cpus_per_task = *cpus_per_node_ / *mpi_tasks_per_node_;
  if (!chunks_.empty()) layout = layout_of_chunks();
  if (tasks_) layout.tasks = tasks_;
  if (tasks_per_node_) layout.tasks_per_node = tasks_per_node_;
  if (layout.cpus_per_task == 1U) layout.cpus_per_task.reset();
  if (cpus_per_task_) layout.cpus_per_task = cpus_per_task_;
  if (!memory_.is_of_chunks || chunks_.empty())
    (memory_.is_per_cpu() ? layout.memory_per_cpu : layout.memory_per_node) = memory_.amount;
  return layout;
}

void Resources::add_layout(const Layout& layout, Strings& options) const {
  const auto add = [&](std::string_view option, Number amount, std::string_view prefix = "") {
    if (amount > 0U) options.push_back(fmt::format("{}={}{}", option, prefix, *amount));
  };
  add("--nodes", layout.nodes);
  add("--ntasks", layout.tasks);
  add("--ntasks-per-node", layout.tasks_per_node);
  add("--cpus-per-task", layout.cpus_per_task);
  add("--mincpus", layout.cpus_per_node);
  const std::string type = gpu_type_.empty() ? "" : gpu_type_ + ':';
  add("--gpus", layout.gpus, type);
  add("--gpus-per-node", layout.gpus_per_node, type);
  add("--gpus-per-task", layout.gpus_per_task, type);
  // In PBS every process sees all of the job's GPUs on its node.
  if (layout.gpus_per_task > 0U) options.emplace_back("--gpu-bind=none");
  if (std::max({layout.gpus, layout.gpus_per_node, layout.gpus_per_task}).value_or(0) == 0)
    add("--gres", accelerators_.value_or(wants_accelerator_ ? 1 : 0), "gpu:" + type);
}

void Resources::add_sizes(const Layout& layout, Strings& options) const {
  const auto add = [&](std::string_view option, Number mebibytes) {
    // In Slurm, --mem=0 means all of a node's memory.
    if (mebibytes > 0U) options.push_back(fmt::format("{}={}M", option, *mebibytes));
  };
  add("--mem", layout.memory_per_node);
  add("--mem-per-cpu", layout.memory_per_cpu);
  const uint64_t parts = is_disk_for_all_nodes_ ? layout.nodes.value_or(1) : 1;
  add("--tmp", (temporary_disk_.value_or(0) + parts - 1) / parts);
}

Strings Resources::options() const {
  const Layout whole = layout();
  Strings options;
  const auto add = [&](std::string_view option, const std::string& value) {
    if (!value.empty()) options.push_back(fmt::format("{}={}", option, value));
  };
  add_layout(whole, options);
  add("--nodelist", hosts_.empty() ? join(nodes_.hosts, ",") : hosts_);
  Strings features{nodes_.constraint, feature_};
  std::erase(features, "");
  add("--constraint", join(features, "&"));
  if (!time_.name.empty()) add("--time", std::to_string(time_.amount));
  if (min_minutes_) add("--time-min", std::to_string(*min_minutes_));
  add_sizes(whole, options);
  add("--qos", qos_);
  add("--reservation", reservation_);
  if (placement_.is_exclusive || !exclusive_option_.empty())
    options.push_back(placement_.is_exclusive ? "--exclusive" : exclusive_option_);
  return options;
}

Number Resources::openmp_threads() const {
  return threads_ || chunks_.empty() ? threads_ : chunks_[0].threads;
}

std::optional<Resources::Memory> Resources::total_taken_per_node() const {
  const Layout whole = layout();
  const bool may_span_nodes = whole.nodes.value_or(whole.tasks.value_or(1)) > 1;
  if (!may_span_nodes || memory_.amount == 0 || memory_.is_of_chunks ||
      (memory_.name != "mem" && memory_.name != "vmem"))
    return std::nullopt;
  return Memory{memory_.name, memory_.amount};
}

Strings Resources::remarks() const {
  const Layout whole = layout();
  Strings remarks;
  if (whole.keeps_only_totals)
    remarks.emplace_back("the chunks of select differ, and Slurm keeps only their totals");
  if (!gpu_type_.empty() && !wants_accelerator_ &&
      std::max({whole.gpus, whole.gpus_per_node, whole.gpus_per_task, accelerators_}).value_or(0) ==
          0)
    remarks.emplace_back("the GPU type is ignored, because the job asks for no GPUs; add ngpus=1");
  if (const auto memory = total_taken_per_node()) {
    const auto& [name, mebibytes] = *memory;
    const uint64_t parts = whole.nodes.value_or(whole.tasks.value_or(1));
    remarks.push_back(fmt::format(
        "{0}={1} is for each node, so the job asks for {2}{3} in total on {4} nodes. Torque reads "
        "it as the job's total; for that, write {5}={6}",
        name, size_text(mebibytes), whole.nodes ? "" : "up to ", size_text(mebibytes * parts),
        whole.nodes ? std::to_string(parts) : fmt::format("up to {}", parts),
        whole.nodes ? name : 'p' + name, size_text((mebibytes + parts - 1) / parts)));
  }
  return remarks;
}

}  // namespace steward::torque
