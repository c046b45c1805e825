#pragma once

#include <array>

#include "core/base/text.h"
#include "core/model/job_fields.h"

// The values of a job's fields in the words that users know.
namespace steward {

struct MailType {
  std::string_view name;
  uint64_t bits;
};
/// As for --mail-type, in lower case. `all` stands for several of the others.
inline constexpr std::array<MailType, 12> kMailTypes{{
    {"all", 0x50f},
    {"begin", 0x1},
    {"end", 0x2},
    {"fail", 0x4},
    {"requeue", 0x8},
    {"time_limit", 0x10},
    {"time_limit_90", 0x20},
    {"time_limit_80", 0x40},
    {"time_limit_50", 0x80},
    {"stage_out", 0x100},
    {"array_tasks", 0x200},
    {"invalid_depend", 0x400},
}};

/// By the value of JobSpec::shared. 1 is --oversubscribe, which is not exclusive.
inline constexpr std::array<std::string_view, 5> kExclusiveKinds{"node", "", "user", "mcs", "topo"};
/// Empty if the job is not exclusive.
std::string_view exclusive_kind(const Number& shared);

/// Such as `1:00:00`, `true`, `end,fail` or `-5`. Empty if the field is unset, or has the value
/// that means nothing, such as a nice value of 0.
std::string field_text(const Field& field, const FieldValue& value);

/// Such as `--time=1:00:00` or `--no-requeue`. Empty if the field is unset or has no option.
std::string as_option(const Field& field, const FieldValue& value);

}  // namespace steward
