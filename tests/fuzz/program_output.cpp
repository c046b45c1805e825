#include "commands/torque/dispatch/protocol.h"
#include "core/base/shell_words.h"
#include "core/base/size.h"
#include "core/cli/table.h"
#include "core/config/bundle.h"
#include "core/model/budget.h"
#include "core/model/cancel_note.h"
#include "core/model/gres.h"
#include "core/model/job_id.h"
#include "core/model/measurement_format.h"
#include "core/model/recent_use.h"
#include "groups.h"
#include "node/health/xid.h"
#include "policy/engine/record.h"
#include "policy/lua/encoding.h"
#include "policy/lua/protocol.h"
#include "server/metrics/policy_counts.h"
#include "server/notify/spool/job_event.h"
#include "slurm/conf/billing_weights.h"
#include "slurm/conf/gres_report.h"
#include "slurm/conf/plugin_file.h"

namespace steward::fuzz {
namespace {

void tres(std::string_view input) {
  const std::string list(input);
  const uint64_t gpus = gres_count(list, "gpu");
  require(gres_count(list + ',' + list, "gpu") == gpus, "a repeated list requests the same count");
  require(gres_count(list + ",shard:3,gpu:0", "gpu") == gpus, "others and zeros do not count");
  require(!drops_a_type(list, list, "gpu"), "an unchanged list drops no type");
  require(drops_a_type(list, "", "gpu") == (gpus > 0),
          "an empty list drops a type only if there were GPUs");
  for (const auto& [type, count] : node_gres_by_type(list, "gpu"))
    require(count <= node_gres_count(list, "gpu"), "a type is part of the whole");
}

void agent_batch(std::string_view input) {
  const AgentBatch batch = read_agent_batch(input);
  const JobRecord run{.start = 1000, .end = 2000, .seconds_used = 1000, .node_count = 1, .cpus = 1};
  const RecordedRun recorded{.record = run, .measurement = Measurement::of(run, batch.reports)};
  read_recorded_run(serialized(recorded));
  require(Series::unpack(series_of(run, batch.reports).packed(2000)).size() <= Series::kMostPoints,
          "a series has a bounded size");
}

void plugin_file(std::string_view input) { slurm::release_of_plugin(input); }

/// In Slurm, each partition has its own name without a comma, and only one is the default.
bool is_possible(const Cluster& cluster) {
  return std::ranges::all_of(cluster.partitions, [&](const Partition& each) {
    return !each.name.empty() && each.name.find(',') == std::string::npos &&
           cluster.find(each.name) == &each &&
           (!each.is_default || cluster.default_partition() == &each);
  });
}

void decision_log(std::string_view input) {
  const policy::Record record = policy::read_record(input);
  std::string once;
  std::string twice;
  policy::write_record(record, once);
  if (record.context.cluster && !is_possible(*record.context.cluster)) return;
  policy::write_record(policy::read_record(once), twice);
  require(once == twice, "a record reads back as it was written");
}

/// The parsers of single values.
void values(std::string_view input) {
  parse_duration(input);
  parse_size(input, 'M');
  parse_time_of_day(input);
  parse_date_and_time(input);
  Sluid::parse(input);
  read_cancel_note(input);
  torque::dispatch::Message::decode(input);
  slurm::gpu_lines_in(input);
  slurm::scaled_weights(input, slurm::scale_for_weights(input));
  if (const auto money = Money::parse(input))
    require(Money::parse(money->text()) == money, "money reads back");
  if (const auto day = Day::parse_last(input))
    require(Day::parse_first(day->text()) == day, "a day reads back");
  if (const auto tasks = TaskSet::parse(input); tasks && !tasks->empty()) {
    const auto again = TaskSet::parse(tasks->text());
    require(again && again->indices() == tasks->indices(), "an array's tasks read back");
  }
  if (const auto id = JobId::parse(input))
    require(JobId::parse(id->text()).has_value(), "a job's id reads back");
  require(printable(printable(input)) == printable(input), "printable text stays as it is");
  require(split_words(shell_quoted(input)) == Strings{std::string(input)}, "a word stays a word");
  split_words(input);
}

void kernel_log(std::string_view input) {
  const std::vector<health::KernelMessage> log = health::parse_kernel_log(input);
  for (const health::KernelMessage& message : log) {
    health::machine_check_in(message);
    message.description();
    const auto again = health::parse_kernel_log(message.record());
    require(again.size() == 1 && again[0].text == message.text, "a message reads back");
  }
  require(health::unresolved_xids(log).size() <= log.size(), "a message has at most one Xid");
}

/// A C module of the site's Lua may have damaged the helper's memory, and slurmctld reads this.
void lua_messages(std::string_view input) {
  policy::lua::FromHelper message;
  policy::lua::Decoder(input).read(message);
  std::string again;
  policy::lua::Encoder(again).write(message);
  require(again.size() <= input.size(), "a message is no larger than its bytes");
}

/// What Steward's programs leave for each other. The first line names the format.
void own_files(std::string_view input) {
  const std::string_view format = take_until('\n', input);
  if (format == "budget") {
    Budget::parse(input);
  } else if (format == "recent use") {
    RecentUses::deserialize(RecentUses::deserialize(input).serialized());
  } else if (format == "statistics") {
    metrics::PolicyCounts::parse(input);
  } else if (format == "mail") {
    notify::JobEvent::deserialize(input).label();
  } else if (format == "table") {
    const cli::Table table = cli::Table::deserialize(input);
    for (const cli::Format each : {cli::Format::text, cli::Format::csv, cli::Format::json})
      cli::TableWriter(each).page(table);
  } else {
    const Bundle bundle{{{"nhc.conf", {std::string(input)}}}};
    require(Bundle::parse(bundle.text(), "bundle").files == bundle.files, "a bundle reads back");
    Bundle::parse(input, "bundle");
  }
}

}  // namespace

std::vector<Target> program_output_targets() {
  return {{"agent_batch", agent_batch},
          {"decision_log", decision_log},
          {"kernel_log", kernel_log},
          {"lua_messages", lua_messages},
          {"own_files", own_files},
          {"plugin_file", plugin_file},
          {"tres", tres},
          {"values", values}};
}

}  // namespace steward::fuzz
