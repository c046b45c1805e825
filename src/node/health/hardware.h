#pragma once

#include "core/base/text.h"

namespace steward::health {

/// Totals for the whole machine.
struct Processors {
  uint64_t sockets = 0;
  uint64_t cores = 0;
  uint64_t threads = 0;

  static Processors read();
};

/// KiB. Buffers and cache count as free.
struct Memory {
  uint64_t ram = 0;
  uint64_t free_ram = 0;
  uint64_t swap = 0;
  uint64_t free_swap = 0;

  static Memory read();
};

/// HW_CORES=64 and the related variables, which NHC sets for later lines.
Strings hardware_variables();

/// Reads a file in /proc or /sys.
std::string read_system_file(const std::string& path);

}  // namespace steward::health
