#include "node/health/hardware.h"

#include <set>

#include "core/base/error.h"
#include "core/os/file.h"

namespace steward::health {
namespace {

/// Calls `take` with the two sides of each `name: number` line.
template <class Take>
void read_numbers(const std::string& path, const Take& take) {
  const std::string text = read_system_file(path);
  for (const std::string_view line : lines_of(text)) {
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view value = trim(line.substr(colon + 1));
    if (const auto number = parse_number(value.substr(0, value.find(' '))))
      take(trim(line.substr(0, colon)), *number);
  }
}

}  // namespace

std::string read_system_file(const std::string& path) { return read_file(path, size_t{256} << 20); }

Processors Processors::read() {
  std::set<uint64_t> sockets;
  uint64_t listed = 0;
  uint64_t cores = 0;
  uint64_t siblings = 0;
  read_numbers("/proc/cpuinfo", [&](std::string_view name, uint64_t number) {
    if (name == "processor") ++listed;
    if (name == "physical id") sockets.insert(number);
    if (name == "cpu cores") cores = number;
    if (name == "siblings") siblings = number;
  });
  if (listed == 0) throw Error("/proc/cpuinfo lists no processor");
  // ARM lists no sockets, and NHC then counts each processor as a socket.
  if (sockets.empty()) return {listed, listed, listed};
  return {sockets.size(), sockets.size() * cores, siblings == 0 ? 0 : listed};
}

Memory Memory::read() {
  Memory memory;
  read_numbers("/proc/meminfo", [&](std::string_view name, uint64_t number) {
    if (name == "MemTotal") memory.ram = number;
    if (name == "MemFree" || name == "Buffers" || name == "Cached") memory.free_ram += number;
    if (name == "SwapTotal") memory.swap = number;
    if (name == "SwapFree") memory.free_swap = number;
  });
  if (memory.ram == 0) throw Error("/proc/meminfo has no MemTotal");
  return memory;
}

Strings hardware_variables() {
  const Processors processors = Processors::read();
  const Memory memory = Memory::read();
  Strings variables;
  for (const auto& [name, value] : {std::pair{"SOCKETS", processors.sockets},
                                    {"CORES", processors.cores},
                                    {"THREADS", processors.threads},
                                    {"RAM_TOTAL", memory.ram},
                                    {"RAM_FREE", memory.free_ram},
                                    {"SWAP_TOTAL", memory.swap},
                                    {"SWAP_FREE", memory.free_swap}})
    variables.push_back(fmt::format("HW_{}={}", name, value));
  return variables;
}

}  // namespace steward::health
