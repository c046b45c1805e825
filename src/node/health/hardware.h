#pragma once

#include "core/base/text.h"

namespace steward::health {

/// The whole machine's.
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

/// HW_CORES=64 and its kin, which NHC leaves for later lines to use.
Strings hardware_variables();

/// A file of the kernel's.
std::string read_system_file(const std::string& path);

}  // namespace steward::health
