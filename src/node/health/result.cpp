#include "node/health/result.h"

#include "core/base/text.h"

namespace steward::health {

std::string Finding::summary() const {
  const std::string name = check.substr(0, check.find(' '));
  const std::string& message = result.message;
  // A site's own function usually begins its message with its name.
  const bool is_named = message.starts_with(name + ':');
  return printable(is_named ? message
                            : (name.starts_with("check_") ? name : check) + ": " + message);
}

const Finding* Report::cause_to_drain() const {
  const auto weight = [](const Finding& each) {
    return std::pair(!each.is_on_trial, each.result.fault);
  };
  const Finding* cause = nullptr;
  for (const Finding& finding : findings) {
    if (finding.result.status != Status::failed || !finding.may_drain) continue;
    if (cause == nullptr || weight(finding) > weight(*cause)) cause = &finding;
  }
  return cause;
}

const Finding* Report::worst() const {
  const auto found = std::ranges::max_element(
      findings, {}, [](const Finding& finding) { return finding.result.status; });
  return found == findings.end() ? nullptr : &*found;
}

}  // namespace steward::health
