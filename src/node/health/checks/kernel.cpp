// Messages of the kernel. Most expire, so that a node can come back without a reboot.
#include <set>

#include "node/health/arguments.h"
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

void check_xid(Call& call) {
  const Arguments arguments(call.words, "i:w:");
  if (!arguments.rest().empty()) throw Invalid("expected at most -w 24h and -i 13,31");
  XidRules rules{read_duration(arguments.value('w', "24h"))};
  if (arguments.has('i')) {
    std::set<uint64_t>& ignored = rules.ignored.emplace();
    for (const std::string list = arguments.value('i'); const auto number : split(list, ", "))
      ignored.insert(read_number(std::string(number)));
  }
  call.arguments_are_valid();
  require_no_xids(call, rules);
}

void check_machine_checks(Call& call) {
  const Arguments arguments(call.words, "w:");
  if (!arguments.rest().empty()) throw Invalid("expected at most -w 24h");
  const Milliseconds window = read_duration(arguments.value('w', "24h"));
  call.arguments_are_valid();
  uint64_t corrected = 0;
  for (const KernelMessage& message : read_kernel_log()) {
    const std::optional<MachineCheck> found = machine_check_in(message);
    if (!found || message.age() > window) continue;
    if (found == MachineCheck::uncorrected) throw Failure("{}", message.description());
    ++corrected;
  }
  if (corrected > 0)
    call.warnings.push_back(counted(corrected, "message") + " about corrected hardware errors");
}

}  // namespace

extern const Family kKernelChecks{
    {"check_gpu_xid", check_xid, true},
    {"check_hw_mce", check_machine_checks, true},
    {"check_kernel_log", check_log, true},
};

}  // namespace steward::health
