#include "targets.h"

#include <array>
#include <stdexcept>

#include "commands/torque/submit/submission.h"
#include "core/base/shell_words.h"
#include "core/model/gres.h"
#include "core/model/job_id.h"
#include "core/model/measurement_format.h"
#include "core/model/money.h"
#include "node/health/nhc_conf.h"
#include "node/health/plain_words.h"
#include "node/resctrl/schemata.h"
#include "node/resctrl/schemata_reader.h"
#include "policy/engine/policy.h"
#include "policy/engine/record.h"
#include "server/billing/commands/grant_file.h"
#include "slurm/conf/plugin_file.h"
#include "slurm/conf/slurm_conf.h"

namespace steward::fuzz {
namespace {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

/// Checks that every error from `read` names the file.
template <class Read>
auto requiring_file_in_error(std::string_view file, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(file) == std::string::npos)
      throw std::logic_error(fmt::format("this does not name the file: {}", error.what()));
    throw;
  }
}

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

void grant_file(std::string_view input) {
  for (const billing::GrantRow& row : billing::read_grant_rows(TextFile::decode("f", input), {}))
    require(row.request()["amount"].find(',') == std::string::npos, "an amount has no comma left");
}

void nhc_conf(std::string_view input) {
  const TextFile file =
      requiring_file_in_error("nhc.conf", [&] { return TextFile::decode("nhc.conf", input); });
  int last = 0;
  for (const health::Line& line : health::read_nhc_conf(file, {"n01.example", "n01"}, false)) {
    require(line.number > last, "lines keep their order");
    last = line.number;
    if (line.mistake.empty()) health::plain_words(line.check);
  }
  require(std::cmp_less_equal(last, lines_of(file.text).size()), "a line is in the file");
}

void pbs_directives(std::string_view input) {
  const torque::Script script = requiring_file_in_error(
      "job.pbs", [&] { return torque::Script("job.pbs", std::string(input)); });
  require(script.runnable("/bin/sh").starts_with("#!"), "sbatch gets an interpreter");
  for (const std::string& option : torque::Submission({}, &script, 1'800'000'000).options())
    require(option.starts_with("--"), "no value becomes an argument of its own");
}

void schemata(std::string_view input) {
  const resctrl::Schemata shown = resctrl::parse_schemata(input);
  require(resctrl::difference(shown, shown).empty(), "schemata equal themselves");
  resctrl::summary_of(shown);

  std::string yaml = "schemata: |\n";
  for (const std::string_view line : lines_of(input)) yaml += fmt::format("  {}\n", line);
  const auto limits = requiring_file_in_error("resctrl.yaml", [&] {
    const TextFile file = TextFile::decode("resctrl.yaml", yaml);
    return resctrl::read_schemata(Yaml::parse(file)["schemata"], file, true);
  });
  resctrl::Schemata wanted;
  for (const resctrl::RawLimit& limit : limits) {
    if (limit.domain) wanted[limit.resource][*limit.domain] = limit.value;
  }
  require(resctrl::parse_schemata(join(resctrl::lines_for(wanted), "\n")) == wanted,
          "what is written to the kernel reads back");
}

void list_file(std::string_view input) {
  const auto read = [](std::string_view bytes) {
    return parse_list(TextFile::decode("accounts", bytes), "a = b");
  };
  const std::vector<ListEntry> entries =
      requiring_file_in_error("accounts", [&] { return read(input); });
  std::string windows = "\xEF\xBB\xBF# Saved again\r\n";
  for (const ListEntry& entry : entries)
    windows += fmt::format("{}\t= {} \r\n", entry.name, entry.value);
  require(std::ranges::equal(entries, read(windows),
                             [](const ListEntry& a, const ListEntry& b) {
                               return a.name == b.name && a.value == b.value;
                             }),
          "a byte-order mark, CRLF and padding change nothing");
}

void slurm_conf(std::string_view input) {
  // An Include line would read this machine's files.
  if (lowercase(input).find("include") != std::string::npos || contains(input, '\\')) return;
  slurm::SlurmConf conf{.path = "/none/slurm.conf"};
  requiring_file_in_error("slurm.conf", [&] { conf.add(conf.path, std::string(input)); });
  for (const slurm::SlurmConf::Line& line : conf.lines) {
    for (const slurm::ConfSetting& setting : line) {
      const std::string_view place = input.substr(setting.begin, setting.end - setting.begin);
      require(place.find(setting.key) != std::string::npos &&
                  place.find(setting.value) != std::string::npos,
              "a setting's offsets point at its text");
    }
  }
}

void plugin_file(std::string_view input) { slurm::release_of_plugin(input); }

void steward_yaml(std::string_view input) {
  // A script would be run.
  if (input.find("lua") != std::string::npos) return;
  ConfigFiles files("/none/steward.yaml", {{"/none/steward.yaml", std::string(input)}});
  requiring_file_in_error("steward.yaml", [&] { policy::Policy::load(files); });
}

void decision_log(std::string_view input) {
  std::string once;
  std::string twice;
  policy::write_record(policy::read_record(input), once);
  policy::write_record(policy::read_record(once), twice);
  require(once == twice, "a record reads back as it was written");
}

/// The parsers of single values.
void values(std::string_view input) {
  parse_duration(input);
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

constexpr auto kTargets = std::to_array<Target>({
    {"agent_batch", agent_batch},
    {"decision_log", decision_log},
    {"grant_file", grant_file},
    {"list_file", list_file},
    {"nhc_conf", nhc_conf},
    {"pbs_directives", pbs_directives},
    {"plugin_file", plugin_file},
    {"schemata", schemata},
    {"slurm_conf", slurm_conf},
    {"steward_yaml", steward_yaml},
    {"tres", tres},
    {"values", values},
});

}  // namespace

bool Target::accepts(std::string_view input) const {
  try {
    read(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::span<const Target> targets() { return kTargets; }

}  // namespace steward::fuzz
