#pragma once

#include "core/base/text.h"

// A node's generic resources, after Slurm has merged gres.conf and autodetection.
namespace steward::slurm {

/// The output of `slurmd -G`. This may take seconds, and throws if slurmd fails.
std::string ask_slurmd_for_gres(const std::string& node);

/// GPUs that are alike. The lines are in the order of Slurm's indexes.
struct GpuLine {
  uint64_t count = 0;
  std::string type;
  std::string files;  ///< Such as `/dev/nvidia[0-3]`.
  std::string cores;
};

std::vector<GpuLine> gpu_lines_in(std::string_view report);

}  // namespace steward::slurm
