#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "core/base/text.h"

namespace steward::resctrl {

/// A group's limits: for each resource, and each of its domains, a mask or a bandwidth.
using Schemata = std::map<std::string, std::map<uint64_t, uint64_t>>;

/// L3, L2, and their halves for code and data. The rest are bandwidths.
inline bool is_cache(std::string_view resource) { return resource.starts_with('L'); }

/// A mask is hexadecimal, with or without 0x, and a bandwidth is decimal.
std::optional<uint64_t> parse_value(std::string_view resource, std::string_view text);

/// Parses the kernel's text. Values that are not limits, such as `uninitialized`, are skipped.
Schemata parse_schemata(std::string_view text);

/// In the kernel's form. A line is split where it would be longer than the kernel takes at once.
Strings lines_for(const Schemata& schemata);
inline constexpr size_t kMaxWriteLength = 4095;

/// For people: one line, with `all` where the domains agree.
std::string summary_of(const Schemata& schemata);

/// Describes how `found` differs from `wanted`; empty if they match. A bandwidth may differ by
/// `tolerance`. A domain that has gone offline is ignored, but a new domain is a difference.
std::string difference(const Schemata& wanted, const Schemata& found, uint64_t tolerance = 0);

}  // namespace steward::resctrl
