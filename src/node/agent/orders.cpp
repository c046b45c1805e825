#include "node/agent/orders.h"

#include <sys/stat.h>

#include <filesystem>

#include "core/base/log.h"
#include "core/base/shell_words.h"
#include "core/os/process.h"
#include "node/health/node_state.h"
#include "node/health/xid.h"
#include "slurm/client/inventory.h"

namespace steward::agent {
namespace {

constexpr const char* kInBackground = R"(
( (cd / && exec "$@") >output 2>&1; echo $? >ending; tail -c 65536 output >>ending; mv ending result ) &)";

/// steward-health exits with 2 for one invalid line, and also if no check could run at all.
constexpr std::string_view kChecks =
    R"(said=$({} 2>&1); code=$?; echo "$said"; [ $code = 2 ] && echo "$said" | grep -q '^passed ' || exit $code)";

/// steward-health prints the cause below the line of a check that has not passed.
std::string_view most_telling_line(const std::vector<std::string_view>& lines) {
  for (const std::string_view status : {"failed   ", "unknown  "}) {
    for (size_t index = 0; index + 1 < lines.size(); ++index) {
      if (lines[index].starts_with(status)) return trim(lines[index + 1]);
    }
  }
  return lines.size() > 1 ? lines.back() : "";
}

}  // namespace

Orders::Orders(ThisNode node)
    : node_(std::move(node)),
      directory_(
          fmt::format("{}/orders-{}", health::NodeState::persistent_directory(), node_.name)) {}

std::string Orders::directory_for(uint64_t id) const {
  return fmt::format("{}/{}", directory_, id);
}

bool Orders::has_started(uint64_t id) const { return file_exists(directory_for(id)); }

Strings Orders::command_for(const NodeOrder& order, const Strings& reset_command) const {
  switch (order.kind) {
    case NodeOrder::Kind::run: return {"/bin/sh", "-c", order.command};
    case NodeOrder::Kind::check:
      return {"/bin/sh", "-c", fmt::format(kChecks, shell_line(node_.health_command()))};
    case NodeOrder::Kind::reset_gpus:
      return {"/bin/sh", "-c",
              fmt::format("{} && echo '{}all' >>{}", shell_line(reset_command),
                          health::kResetMessage, shell_quoted(health::kernel_log_path()))};
  }
  throw Error("this agent does not know stewardd's order");
}

void Orders::start(const NodeOrder& order, const Strings& reset_command, bool has_checks) const {
  const NodeRecord node = slurm::load_node_record(node_.name);
  if (!node.is_out() || !node.reason.starts_with(kRepairPrefix) || node.is_busy ||
      node_.has_job_processes())
    throw Error(
        "stewardd's order waits, because the node has a job or is not drained for a repair");
  Strings command = order.kind == NodeOrder::Kind::check && !has_checks
                        ? Strings{"true"}
                        : command_for(order, reset_command);
  log::info("running for stewardd: {}", shell_line(command));
  // The output of the latest orders stays for administrators.
  constexpr size_t kOrdersKept = 10;
  make_directory(directory_, 0700);
  const Strings earlier = list_directory(directory_, 10'000);
  for (size_t index = 0; index + kOrdersKept < earlier.size(); ++index) {
    std::error_code ignored;
    std::filesystem::remove_all(fmt::format("{}/{}", directory_, earlier[index]), ignored);
  }
  const std::string directory = directory_for(order.id);
  checked(mkdir(directory.c_str(), 0700), "cannot make", directory);
  command.insert(command.begin(), {"/bin/sh", "-c", kInBackground, "steward-order"});
  wait_for_child(
      spawn(command, {.directory = directory.c_str(), .group = ProcessGroup::new_session}));
}

std::optional<NodeOrder::Result> Orders::result_of(uint64_t id) const {
  const std::string text = health::NodeState::load(directory_for(id) + "/result");
  const std::vector<std::string_view> lines = split(text, "\n");
  if (lines.empty()) return std::nullopt;
  return NodeOrder::Result{id, static_cast<int>(parse_number(lines[0]).value_or(255)),
                           printable(truncate(most_telling_line(lines), 200))};
}

}  // namespace steward::agent
