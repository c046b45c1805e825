#include "core/model/drain_reason.h"

#include <fmt/core.h>

namespace steward {
namespace {

std::string class_label(FaultClass fault) {
  return is_repairable(fault) ? fmt::format("[{}] ", name_of(fault)) : "";
}

}  // namespace

std::optional<CheckReason> CheckReason::read(std::string_view reason) {
  if (!reason.starts_with(kReasonPrefix)) return std::nullopt;
  reason.remove_prefix(kReasonPrefix.size());
  for (const FaultClass fault : {FaultClass::reset, FaultClass::reboot}) {
    const std::string label = class_label(fault);
    if (reason.starts_with(label) && reason.find(kOnTrial) == std::string_view::npos)
      return CheckReason{fault, std::string(reason.substr(label.size()))};
  }
  return CheckReason{.cause = std::string(reason)};
}

std::string CheckReason::text() const {
  return fmt::format("{}{}{}", kReasonPrefix, class_label(fault), cause);
}

}  // namespace steward
