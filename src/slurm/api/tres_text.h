#pragma once

#include <string_view>

#include "core/model/job_spec.h"

// Slurm's lists of amounts: `cpu=4,mem=8G` from the controller, `1=4,2=8192` from accounting.
namespace steward::slurm {

/// Empty if the name is not in the list. The list may be null.
std::string_view value_in(const char* list, std::string_view name);

/// Nullopt for the huge numbers with which Slurm marks what it did not count.
Number to_count(std::string_view value);

/// Bytes, from `1.50G`. A bare number has the unit given: K, M, G and so on, or B.
Number to_size(std::string_view value, char unit);

/// The list must use names, not ids.
uint64_t gpus_in(const char* list);

}  // namespace steward::slurm
