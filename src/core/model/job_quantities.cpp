#include "core/model/job_quantities.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "core/base/size.h"

namespace steward {
namespace {

using enum Quantity::Unit;

template <auto kMember>
std::optional<double> total(const JobSize& size) {
  const Number amount = size.*kMember;
  return amount ? std::optional(static_cast<double>(*amount)) : std::nullopt;
}

template <auto kMember, uint64_t JobSize::* kPer>
std::optional<double> ratio(const JobSize& size) {
  const auto amount = total<kMember>(size);
  if (!amount || size.*kPer == 0) return std::nullopt;
  return *amount / static_cast<double>(size.*kPer);
}

constexpr std::array kQuantities{
    Quantity{"time", minutes, total<&JobSize::minutes>, "of time", "--time", "TimeLimit", false},
    Quantity{"nodes", count, total<&JobSize::nodes>, "nodes", "--nodes", "NumNodes", false},
    Quantity{"array_tasks", count, total<&JobSize::array_tasks>, "array tasks", "--array",
             "the array", false},
    Quantity{"cpus", count, total<&JobSize::cpus>, "CPUs",
             "--ntasks, --cpus-per-task or --cpus-per-gpu", "NumTasks or CPUsPerTask"},
    Quantity{"gpus", count, total<&JobSize::gpus>, "GPUs", "--gpus or --gres", "Gres"},
    Quantity{"memory", mebibytes, total<&JobSize::memory>, "of memory", "--mem or --mem-per-cpu",
             "MinMemoryNode or MinMemoryCPU"},
    Quantity{"cpus_per_node", count, ratio<&JobSize::cpus, &JobSize::nodes>, "CPUs per node",
             "--ntasks-per-node or --cpus-per-task", "TasksPerNode or CPUsPerTask"},
    Quantity{"gpus_per_node", count, ratio<&JobSize::gpus, &JobSize::nodes>, "GPUs per node",
             "--gpus-per-node", "Gres"},
    Quantity{"memory_per_node", mebibytes, ratio<&JobSize::memory, &JobSize::nodes>,
             "of memory per node", "--mem", "MinMemoryNode"},
    Quantity{"memory_per_cpu", mebibytes, ratio<&JobSize::memory, &JobSize::cpus>,
             "of memory per CPU", "--mem or --mem-per-cpu", "MinMemoryNode or MinMemoryCPU"},
    Quantity{"cpus_per_gpu", count, ratio<&JobSize::cpus, &JobSize::gpus>, "CPUs per GPU",
             "--ntasks, --cpus-per-task or --gpus", "NumTasks, CPUsPerTask or Gres"},
    Quantity{"memory_per_gpu", mebibytes, ratio<&JobSize::memory, &JobSize::gpus>,
             "of memory per GPU", "--mem or --gpus", "MinMemoryNode or Gres"},
};

}  // namespace

std::string Quantity::format(double amount) const {
  if (amount >= 0x1p63) return "an unlimited amount";
  if (unit == minutes) return format_minutes(static_cast<uint64_t>(amount));
  if (unit == count) return fmt::format("{}", std::round(amount * 100) / 100);
  return mebibytes_text(static_cast<uint64_t>(amount));
}

std::string Quantity::with_noun(double amount) const {
  std::string words(noun);
  if (unit == count && amount == 1) words.erase(std::min(words.find(" per"), words.size()) - 1, 1);
  return format(amount) + ' ' + words;
}

std::span<const Quantity> quantities() { return kQuantities; }

std::string format_minutes(uint64_t length) {
  const uint64_t hours = length / 60;
  if (hours < 24) return fmt::format("{}:{:02}:00", hours, length % 60);
  return fmt::format("{}-{:02}:{:02}:00", hours / 24, hours % 24, length % 60);
}

}  // namespace steward
