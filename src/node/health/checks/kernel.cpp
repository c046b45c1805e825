// Messages of the kernel. Most expire, so that a node can come back without a reboot.
#include <set>

#include "node/health/arguments.h"
#include "node/health/hardware.h"
#include "node/health/node_state.h"
#include "node/health/xid.h"

namespace steward::health {
namespace {

void check_log(Call& call) {
  const Arguments arguments(call.words, "w:");
  const Milliseconds window = read_duration(arguments.value('w', "24h"));
  const std::vector<Match> faults(arguments.rest().begin(), arguments.rest().end());
  if (faults.empty() || std::ranges::any_of(faults, &Match::is_negated))
    throw Invalid("expected patterns of error messages, without '!', such as '/I.O error/'");
  call.arguments_are_valid();
  std::vector<KernelMessage> log = read_kernel_log();
  std::ranges::reverse(log);
  for (const KernelMessage& message : log) {
    if (!message.is_from_program && message.age() <= window &&
        std::ranges::any_of(faults, [&](const Match& fault) { return fault(message.text); }))
      throw Failure("{}", message.description());
  }
}

/// The kernel overwrites its oldest messages, so the Xids that never expire are also kept in a
/// file.
std::vector<Xid> xids_since_boot(bool may_save) {
  const std::string path =
      fmt::format("{}/xids-{:x}", NodeState::directory(),
                  std::hash<std::string>()(kernel_log_path() +
                                           read_system_file("/proc/sys/kernel/random/boot_id")));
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
    if (xid.action >= Xid::Action::reset && seen.emplace(xid.gpu, xid.number).second)
      persistent += xid.message.record();
  }
  if (may_save && persistent != saved) NodeState::save(path, persistent);
  return xids;
}

void check_xid(Call& call) {
  const Arguments arguments(call.words, "i:w:");
  if (!arguments.rest().empty()) throw Invalid("expected at most -w 24h and -i 13,31");
  const Milliseconds window = read_duration(arguments.value('w', "24h"));
  std::set<uint64_t> ignored;
  for (const std::string list = arguments.value('i'); const auto number : split(list, ", "))
    ignored.insert(read_number(std::string(number)));
  call.arguments_are_valid();

  std::vector<Xid> xids = xids_since_boot(call.may_act);
  std::erase_if(xids, [&](const Xid& xid) {
    return (arguments.has('i') ? ignored.contains(xid.number) : xid.action == Xid::Action::none) ||
           (xid.action < Xid::Action::reset && xid.message.age() > window);
  });
  if (xids.empty()) return;
  const Xid& worst = *std::ranges::max_element(xids, {}, &Xid::action);
  const std::string seen = worst.message.description();
  if (worst.action == Xid::Action::reboot) throw Failure("the node needs a reboot; {}", seen);
  if (worst.action == Xid::Action::reset)
    throw Failure("GPU {} needs a reset; {}", worst.gpu, seen);
  throw Failure("{}", seen);
}

}  // namespace

extern const Family kKernelChecks{
    {"check_gpu_xid", check_xid},
    {"check_kernel_log", check_log},
};

}  // namespace steward::health
