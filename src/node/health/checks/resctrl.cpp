// The limits of Steward's resctrl groups, which CPU hotplug and other programs can undo.
#include <unistd.h>

#include "node/health/arguments.h"
#include "node/health/node_state.h"
#include "node/resctrl/filesystem.h"
#include "node/resctrl/record.h"

namespace steward::health {
namespace {

void check_resctrl(Call& call) {
  const Arguments arguments(call.words, "0r");
  if (!arguments.rest().empty()) throw Invalid("expected at most -0 and -r");
  call.arguments_are_valid();
  const resctrl::Record record(NodeState::directory());
  if (record.limits().empty()) return;
  const Fd lock = geteuid() == 0 ? record.lock() : Fd();
  const std::optional<resctrl::Mount> mount = resctrl::find_mount();
  if (!mount) {
    call.fail_unless(arguments.has('0'), "resctrl is no longer mounted");
    return;
  }
  const auto machine = resctrl::Machine::read(*mount, 1);
  for (const auto& [group, how] : drift_from(record.limits(), machine)) {
    std::string message = fmt::format("{}: {}", group, how);
    bool is_restored = false;
    if (arguments.has('r') && call.may_act && machine.group(group) != nullptr) {
      try {
        const resctrl::KernelLock kernel_lock(*mount);
        resctrl::write_schemata(machine, group, record.limits().at(group));
        is_restored = true;
        message += "; it has been restored";
      } catch (const Error& error) {
        message += fmt::format("; {}", error.what());
      }
    }
    call.fail_unless(is_restored || arguments.has('0'), std::move(message));
  }
}

}  // namespace

extern const Family kResctrlChecks{{"check_resctrl", check_resctrl}};

}  // namespace steward::health
