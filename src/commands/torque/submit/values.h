#pragma once

#include "core/base/calendar.h"
#include "core/base/text.h"

// The values of qsub's options, from Torque's forms into Slurm's. Each throws a UsageError.
namespace steward::torque {

/// The warning for a request that Slurm does not support.
std::string unsupported(std::string_view request);

bool read_yes_or_no(std::string_view option, std::string_view text);
uint64_t read_count(std::string_view what, std::string_view text, uint64_t least = 1);
int read_signed(std::string_view what, std::string_view text, int least, int most);

/// `[[[D:]H:]M:]S[.ms]`, rounded up.
uint64_t read_minutes(std::string_view text);
/// Bytes, or with the unit k, m, g, t or p. A final b is optional, and a final w means words of 8
/// bytes. Rounded up.
uint64_t read_mebibytes(std::string_view text);

/// `[[[[CC]YY]MM]DD]hhmm[.SS]` becomes the next matching time. Other text is passed on to Slurm.
std::string begin_text(std::string_view text, UnixTime now);
std::string mail_types(std::string_view letters);
std::string dependency_text(std::string_view text);

/// Expands `~` and variables. The job's own variables become Slurm's `%j` and similar. An unset
/// variable stays as it is.
std::string expanded_path(std::string_view text, bool is_array);
/// Removes the host, and expands variables. A directory gets a file named for `stream`, o or e.
std::string output_pattern(std::string_view path, char stream, bool is_array);

/// Splits at commas outside quotes, and removes the quotes.
Strings split_list(std::string_view text);

}  // namespace steward::torque
