#pragma once

#include "core/base/calendar.h"
#include "core/base/text.h"

// The values of qsub's options, from Torque's forms into Slurm's. Each throws a UsageError.
namespace steward::torque {

bool read_yes_or_no(std::string_view option, std::string_view text);
uint64_t read_count(std::string_view what, std::string_view text, uint64_t least = 1);
int read_signed(std::string_view what, std::string_view text, int least, int most);

/// `[[[D:]H:]M:]S[.ms]`, rounded up.
uint64_t read_minutes(std::string_view text);
/// Bytes, or with k, m, g, t or p; then perhaps a b, or a w for words of 8 bytes; rounded up.
uint64_t read_mebibytes(std::string_view text);

/// `[[[[CC]YY]MM]DD]hhmm[.SS]` is the next such time. Anything else is left for Slurm.
std::string begin_text(std::string_view text, UnixTime now);
std::string mail_types(std::string_view letters);
std::string dependency_text(std::string_view text);

/// With `~` and variables replaced. The job's own become Slurm's `%j` and the like; one that is not
/// set stays as it is.
std::string expanded_path(std::string_view text, bool is_array);
/// Without a host, and with variables replaced. A directory gets a file named for `stream`, o or e.
std::string output_pattern(std::string_view path, char stream, bool is_array);

/// The items between commas, but for those in quotes, which are taken off.
Strings split_list(std::string_view text);

}  // namespace steward::torque
