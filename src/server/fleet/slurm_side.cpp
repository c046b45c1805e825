#include "server/fleet/slurm_side.h"

#include <unistd.h>

#include "core/os/unix_users.h"
#include "server/fleet/boot_time.h"
#include "slurm/api/host_list.h"
#include "slurm/api/installation.h"
#include "slurm/client/job_control.h"
#include "slurm/client/maintenance.h"
#include "slurm/client/nodes.h"
#include "slurm/client/records.h"

namespace steward::fleet {
namespace {

constexpr std::string_view kReservationPrefix = "steward-repair-";

std::string reservation_for(const std::string& node) {
  return fmt::format("{}{}", kReservationPrefix, node);
}

/// Slurm has no compare-and-set, so a few milliseconds remain between this and the change.
bool is_unchanged(const NodeRecord& seen) {
  const NodeRecord now = slurm::load_node_record(seen.name);
  return now.is_out() == seen.is_out() && now.reason == seen.reason &&
         now.is_only_failing == seen.is_only_failing && now.awaits_reboot == seen.awaits_reboot &&
         now.is_absent == seen.is_absent &&
         std::abs(now.boot_time - seen.boot_time) <= kBootTimeJitter;
}

void submit_test(const Command& command, const Observation& seen, const ValidationTest& test) {
  const NodeRecord& node = seen.nodes.at(command.node);
  if (node.partitions.empty()) throw Error("the node is in no partition");
  Strings options{
      "--partition=" + join(node.partitions, ","), "--output=/dev/null", "--chdir=/", "--mem=0",
      fmt::format("--time={}", std::chrono::ceil<std::chrono::minutes>(test.time).count())};
  options.insert(options.end(), test.options.begin(), test.options.end());
  options.insert(options.end(), {"--job-name=" + command.text, "--nodelist=" + node.name,
                                 "--nodes=1", "--exclusive", "--no-requeue"});
  if (seen.reserved.contains(node.name)) {
    options.push_back("--reservation=" + reservation_for(node.name));
  } else if (const auto shared = seen.users_reservations.find(node.name);
             shared != seen.users_reservations.end()) {
    options.insert(options.end(), {"--reservation=" + shared->second.name, "--priority=TOP"});
  }
  slurm::submit_script(test.script, options);
}

}  // namespace

void observe_own_work(Observation& seen) {
  const bool may_use_any = slurm::built_for().is_at_least(23, 11) &&
                           (geteuid() == 0 || geteuid() == slurm::slurm_user());
  for (const slurm::ReservedNodes& each : slurm::list_reservations()) {
    if (each.name.starts_with(kReservationPrefix)) {
      seen.reserved.insert(each.name.substr(kReservationPrefix.size()));
    } else if (!each.is_for_maintenance && each.start <= seen.now && seen.now < each.end) {
      for (const std::string& node : slurm::expand_hosts(each.nodes))
        seen.users_reservations[node] = {each.name, each.end, may_use_any};
    }
  }
  slurm::for_each_job({.uid = geteuid(), .wants_request = true}, [&](const JobRecord& job) {
    if (job.uid == geteuid() && job.name.starts_with(TestJob::kNamePrefix))
      seen.jobs_by_name[job.name] = {job.id,
                                     job.start != 0,
                                     job.is_over(),
                                     job.state,
                                     job.exit_status(),
                                     job.seconds_used,
                                     std::string(trim(job.request->comment.value_or("")))};
  });
}

void carry_out(const Command& command, const Observation& seen, const Settings& settings) {
  using enum Command::Kind;
  const std::string& node = command.node;
  if (command.kind <= reboot && !is_unchanged(seen.nodes.at(node))) return;
  switch (command.kind) {
    case drain: slurm::drain_node(node, command.text); return;
    case set_failing: slurm::set_node_failing(node, command.text); return;
    case resume: slurm::resume_node(node); return;
    case reboot: slurm::reboot_node(node, command.text); return;
    case reserve:
      // Slurm may require an association of each user, which only a test's job needs.
      slurm::reserve_node(reservation_for(node), node,
                          settings.tests.empty() ? "root" : user_name_or_number(geteuid()));
      return;
    case unreserve: slurm::remove_reservation(reservation_for(node)); return;
    case submit: submit_test(command, seen, *settings.test_named(command.test)); return;
    case cancel: slurm::kill_job({seen.jobs_by_name.at(command.text).id}); return;
  }
}

}  // namespace steward::fleet
