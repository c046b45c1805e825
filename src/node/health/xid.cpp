#include "node/health/xid.h"

#include <fcntl.h>

#include <map>

#include "node/health/hardware.h"
#include "node/health/match.h"
#include "node/health/node_state.h"
#include "node/usage/kernel_files.h"

namespace steward::health {
namespace {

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

FaultClass class_of(uint64_t number, std::string_view text) {
  const auto is_among = [&](std::string_view ranges) {
    return Match(fmt::format("{{[{}]}}", ranges))(std::to_string(number));
  };
  if (number == kRecoveryActionChanged) {
    // `GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)`
    const std::string_view wanted = text.substr(text.rfind('(') + 1);
    if (wanted.starts_with("None")) return FaultClass::ignore;
    return has(wanted, "Reboot") ? FaultClass::reboot : FaultClass::reset;
  }
  if (is_among(kOfNvLink5) && has(text, " Nonfatal ")) return FaultClass::ignore;
  if (is_among(kOfNvLink5) && has(text, " Fatal ")) return FaultClass::reset;
  if (is_among(kHarmless)) return FaultClass::ignore;
  if (is_among(kOfApplications)) return FaultClass::application;
  if (is_among(kNeedingReset)) return FaultClass::reset;
  return is_among(kNeedingReboot) ? FaultClass::reboot : FaultClass::person;
}

std::string path_for_this_boot(std::string_view name) {
  return fmt::format("{}/{}-{:x}", NodeState::directory(), name,
                     std::hash<std::string>()(kernel_log_path() +
                                              read_system_file("/proc/sys/kernel/random/boot_id")));
}

/// The kernel overwrites its oldest messages, so the Xids that never expire are also kept in a
/// file.
std::vector<Xid> xids_since_boot(bool may_save) {
  const std::string path = path_for_this_boot("xids");
  const std::string saved = NodeState::load(path);
  const std::vector<KernelMessage> log = read_kernel_log();
  std::vector<KernelMessage> messages = parse_kernel_log(saved);
  const uint64_t oldest = log.empty() ? 0 : log.front().number;
  std::erase_if(messages, [&](const KernelMessage& each) { return each.number >= oldest; });
  messages.insert(messages.end(), log.begin(), log.end());

  std::vector<Xid> xids = unresolved_xids(messages);
  std::string persistent;
  std::set<std::pair<std::string, uint64_t>> seen;
  for (const Xid& xid : xids) {
    if (is_repairable(xid.fault) && seen.emplace(xid.gpu, xid.number).second)
      persistent += xid.message.record();
  }
  if (may_save && persistent != saved) NodeState::save(path, persistent);
  return xids;
}

}  // namespace

/// `NVRM: Xid (PCI:0000:3b:00): 79, pid=...`; older drivers leave `PCI:` out.
std::optional<Xid> Xid::in(const KernelMessage& message) {
  constexpr std::string_view kStart = "NVRM: Xid (";
  std::string_view text = message.text;
  // The message about a crash begins with `NAME[PID]`, and also has the name of a file. A user
  // chooses both.
  constexpr size_t kLongestProgramName = 15;
  if (message.is_from_program || !text.starts_with("NVRM: ") ||
      text.find('[') <= kLongestProgramName)
    return std::nullopt;
  if (!text.starts_with(kStart)) {
    if (!has(text, "fallen off the bus")) return std::nullopt;
    return Xid{kFallenOffTheBus, "", FaultClass::reboot, message};
  }
  text.remove_prefix(kStart.size());
  if (text.starts_with("PCI:")) text.remove_prefix(4);
  const std::vector<std::string_view> rest = split(text.substr(text.find(')') + 1), ":, ");
  const auto number = rest.empty() ? std::nullopt : parse_number(rest[0]);
  if (!number) return std::nullopt;
  // With MIG, the instance follows the address.
  const std::string_view gpu = text.substr(0, text.find_first_of(" )"));
  if (gpu.size() < std::string_view("0000:3b:00").size()) return std::nullopt;
  return Xid{*number, lowercase(gpu), class_of(*number, text), message};
}

std::vector<Xid> unresolved_xids(const std::vector<KernelMessage>& log) {
  std::vector<Xid> xids;
  const auto note_reset = [&](std::string_view gpu) {
    std::erase_if(xids, [&](const Xid& xid) {
      return xid.fault == FaultClass::reset && (gpu == "all" || xid.gpu == gpu);
    });
  };
  for (const KernelMessage& message : log) {
    if (std::optional<Xid> xid = Xid::in(message)) {
      if (xid->number == kRecoveryActionChanged && xid->fault == FaultClass::ignore) {
        note_reset(xid->gpu);
      } else {
        xids.push_back(*std::move(xid));
      }
    } else if (message.is_from_program && message.text.starts_with(kResetMessage)) {
      note_reset(lowercase(trim(message.text.substr(kResetMessage.size()))));
    } else if (!message.is_from_program && message.text.starts_with("NVRM: loading NVIDIA")) {
      note_reset("all");
    }
  }
  return xids;
}

void XidSummary::update() {
  std::map<std::pair<std::string, uint64_t>, KernelMessage> latest;
  for (Xid& xid : xids_since_boot(true)) {
    if (xid.fault > FaultClass::application) latest[{xid.gpu, xid.number}] = std::move(xid.message);
  }
  std::string records;
  for (const auto& [key, message] : latest) records += message.record();
  const std::string path = path_for_this_boot("xid-summary");
  NodeState::save(path, records);
  // If the old file could not be replaced, it is out of date.
  lock_ = NodeState::load(path) == records ? open_file(path, O_RDONLY) : Fd();
  struct flock shared{.l_type = F_RDLCK};
  fcntl(lock_.get(), F_OFD_SETLK, &shared);
}

std::optional<std::vector<Xid>> XidSummary::read() {
  const Fd file = usage::open_if_there(path_for_this_boot("xid-summary"));
  struct flock other{.l_type = F_WRLCK};
  if (fcntl(file.get(), F_OFD_GETLK, &other) != 0 || other.l_type == F_UNLCK) return std::nullopt;
  return unresolved_xids(parse_kernel_log(read_stream(file.get(), "the Xids", size_t{1} << 24)));
}

void require_no_xids(const Call& call, const XidRules& rules) {
  std::optional<std::vector<Xid>> summary = rules.ignored ? std::nullopt : XidSummary::read();
  std::vector<Xid> xids = summary ? *std::move(summary) : xids_since_boot(call.may_act);
  std::erase_if(xids, [&](const Xid& xid) {
    const bool is_ignored =
        rules.ignored ? rules.ignored->contains(xid.number) : xid.fault <= FaultClass::application;
    return is_ignored || (!is_repairable(xid.fault) && xid.message.age() > rules.window);
  });
  for (const FaultClass fault : {FaultClass::reboot, FaultClass::reset}) {
    const auto xid = std::ranges::find(xids, fault, &Xid::fault);
    if (xid == xids.end()) continue;
    throw Failure("{} needs a {}; {}", fault == FaultClass::reset ? "GPU " + xid->gpu : "the node",
                  name_of(fault), xid->message.description())
        .needs(fault);
  }
  if (!xids.empty())
    throw Failure("{}", std::ranges::max_element(xids, {}, &Xid::fault)->message.description());
}

}  // namespace steward::health
