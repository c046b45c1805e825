#include "node/health/xid.h"

#include <fmt/core.h>

#include "node/health/match.h"

namespace steward::health {
namespace {

using Action = Xid::Action;

constexpr uint64_t kFallenOffTheBus = 79;
constexpr uint64_t kRecoveryActionChanged = 154;

// NVIDIA's catalogue of October 2025. 45 only follows another Xid or the end of an application.
// 48 and 74 have procedures of their own, which begin with a reset.
constexpr std::string_view kHarmless =
    "14,37-38,43-45,63,66-67,92-93,106-108,121,137,141,152-153,157,160-161";
constexpr std::string_view kOfApplications =
    "8,11,13,25,31-32,39-41,60,68-72,75-77,80,82-86,88-89,94,96-105,126-135,139";
constexpr std::string_view kNeedingReset =
    "46,48,62,64,74,95,109-110,119-120,136,140,143,155-156,158";
constexpr std::string_view kNeedingReboot = "79,151";
constexpr std::string_view kOfNvLink5 = "144-150";

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

Action action_for(uint64_t number, std::string_view text) {
  const auto is_among = [&](std::string_view ranges) {
    return Match(fmt::format("{{[{}]}}", ranges))(std::to_string(number));
  };
  if (number == kRecoveryActionChanged) {
    // `GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)`
    const std::string_view wanted = text.substr(text.rfind('(') + 1);
    if (wanted.starts_with("None")) return Action::none;
    return has(wanted, "Reboot") ? Action::reboot : Action::reset;
  }
  if (is_among(kOfNvLink5) && has(text, " Nonfatal ")) return Action::none;
  if (is_among(kOfNvLink5) && has(text, " Fatal ")) return Action::reset;
  if (is_among(kHarmless) || is_among(kOfApplications)) return Action::none;
  if (is_among(kNeedingReset)) return Action::reset;
  return is_among(kNeedingReboot) ? Action::reboot : Action::investigate;
}

/// `NVRM: Xid (PCI:0000:3b:00): 79, pid=...`; older drivers leave `PCI:` out.
std::optional<Xid> xid_in(const KernelMessage& message) {
  constexpr std::string_view kStart = "NVRM: Xid (";
  std::string_view text = message.text;
  if (message.is_from_program || !text.starts_with("NVRM: ")) return std::nullopt;
  if (!text.starts_with(kStart)) {
    if (!has(text, "fallen off the bus")) return std::nullopt;
    return Xid{kFallenOffTheBus, "", Action::reboot, message};
  }
  text.remove_prefix(kStart.size());
  if (text.starts_with("PCI:")) text.remove_prefix(4);
  const std::vector<std::string_view> rest = split(text.substr(text.find(')') + 1), ":, ");
  const auto number = rest.empty() ? std::nullopt : parse_number(rest[0]);
  if (!number) return std::nullopt;
  // With MIG, the instance follows the address.
  const std::string_view gpu = text.substr(0, text.find_first_of(" )"));
  return Xid{*number, lowercase(gpu), action_for(*number, text), message};
}

}  // namespace

std::vector<Xid> unresolved_xids(const std::vector<KernelMessage>& log) {
  std::vector<Xid> xids;
  // An empty address stands for all GPUs.
  const auto note_reset = [&](std::string_view gpu) {
    std::erase_if(xids, [&](const Xid& xid) {
      return xid.action == Action::reset && (gpu.empty() || xid.gpu == gpu);
    });
  };
  for (const KernelMessage& message : log) {
    constexpr std::string_view kReset = "steward: reset GPU ";
    if (std::optional<Xid> xid = xid_in(message)) {
      if (xid->number == kRecoveryActionChanged && xid->action == Action::none) {
        note_reset(xid->gpu);
      } else {
        xids.push_back(*std::move(xid));
      }
    } else if (message.is_from_program && message.text.starts_with(kReset)) {
      note_reset(lowercase(trim(message.text.substr(kReset.size()))));
    } else if (!message.is_from_program && message.text.starts_with("NVRM: loading NVIDIA")) {
      note_reset("");
    }
  }
  return xids;
}

}  // namespace steward::health
