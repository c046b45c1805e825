#include "node/resctrl/gpus.h"

#include "slurm/conf/gres_report.h"

namespace steward::resctrl {
namespace {

constexpr uint64_t kMaxCores = 65'536;

/// From `0-3,8`; empty if it is anything else.
std::set<uint64_t> numbers_in(std::string_view list) {
  std::set<uint64_t> numbers;
  for (const std::string_view run : split(list, ",[]")) {
    const auto first = parse_number(run.substr(0, run.find('-')));
    const auto last = parse_number(run.substr(run.find('-') + 1));
    if (!first || !last || *last >= kMaxCores) return {};
    for (uint64_t number = *first; number <= *last; ++number) numbers.insert(number);
  }
  return numbers;
}

}  // namespace

GpuLayout::GpuLayout(std::string_view report, uint64_t sockets, uint64_t cores)
    : sockets_(sockets) {
  std::vector<std::set<uint64_t>> cores_of;
  for (const slurm::GpuLine& line : slurm::gpu_lines_in(report)) {
    const std::set<uint64_t> near = numbers_in(line.cores);
    types_.emplace(line.type);
    cores_of.insert(cores_of.end(), line.count, near);
    // Under config_overrides, a node may claim more cores than it has.
    if (!near.empty()) cores = std::max(cores, *near.rbegin() + 1);
  }
  // Slurm numbers cores socket by socket.
  for (const std::set<uint64_t>& near : cores_of) {
    sockets_of_.emplace_back();
    for (const uint64_t core : near) sockets_of_.back().insert(core * sockets / cores);
  }
}

uint64_t GpuLayout::most_on_a_socket(const std::set<uint64_t>& gpus) const {
  uint64_t most = 0;
  for (uint64_t socket = 0; socket < sockets_; ++socket) {
    const auto is_there = [&](uint64_t gpu) {
      return gpu >= sockets_of_.size() || sockets_of_[gpu].empty() ||
             sockets_of_[gpu].contains(socket);
    };
    most = std::max(most, static_cast<uint64_t>(std::ranges::count_if(gpus, is_there)));
  }
  return most;
}

std::set<uint64_t> gpu_indexes_in(std::string_view gres) {
  std::set<uint64_t> indexes;
  for (const std::string_view item : split(gres, ")")) {
    const size_t open = item.find('(');
    const std::vector<std::string_view> words = split(item.substr(0, open), ",:");
    if (open == std::string_view::npos || words.empty()) continue;
    if (words[0] != "gpu" && words[0] != "shard" && words[0] != "mps") continue;
    const std::string_view list = item.substr(open + 1);
    if (list.starts_with("IDX:")) indexes.merge(numbers_in(list.substr(4)));
    if (list.starts_with("IDX:") || list.find('/') == std::string_view::npos) continue;
    uint64_t index = 0;
    for (const std::string_view share : split(list, ",")) {
      if (!share.starts_with("0/")) indexes.insert(index);
      ++index;
    }
  }
  return indexes;
}

}  // namespace steward::resctrl
