#pragma once

#include "core/base/text.h"

// Slurm records stewardd's user for a job that is cancelled in the portal. So the job's
// AdminComment ends with who asked for it: `[Steward portal: cancelled by uid 1001]`.
namespace steward {

std::optional<uint32_t> read_cancel_note(std::string_view admin_comment);
std::string with_cancel_note(std::string_view admin_comment, uint32_t uid);
std::string_view without_cancel_note(std::string_view admin_comment);

}  // namespace steward
