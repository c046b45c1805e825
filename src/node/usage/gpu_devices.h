#pragma once

#include <functional>

#include "core/base/text.h"

namespace steward::usage {

/// Finds the device behind each of Slurm's GPU indexes, which follow gres.conf and need not be in
/// NVML's order. The results are ids as in GpuUse, or empty if the device is not known.
///
/// `slurm_report` is the output of `slurmd -G`. `mig_minors` is the driver's file of that name.
/// `minor_of` gives the minor number of a device file.
Strings gpu_ids_by_index(
    std::string_view slurm_report, std::string_view mig_minors,
    const std::function<std::optional<unsigned>(const std::string&)>& minor_of);

/// The same for this host. This may take seconds, and throws if slurmd fails.
Strings gpu_ids_by_index(const std::string& node);

}  // namespace steward::usage
