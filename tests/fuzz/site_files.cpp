#include <sys/mman.h>

#include "commands/check/configuration.h"
#include "commands/torque/submit/submission.h"
#include "groups.h"
#include "node/health/check.h"
#include "node/health/nhc_conf.h"
#include "node/health/plain_words.h"
#include "node/resctrl/schemata.h"
#include "node/resctrl/schemata_reader.h"
#include "policy/engine/policy.h"
#include "policy/lua/field_check.h"
#include "policy/workbench/test_file.h"
#include "server/billing/commands/grant_file.h"
#include "slurm/conf/slurm_conf.h"

namespace steward::fuzz {
namespace {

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

void grant_file(std::string_view input) {
  for (const billing::GrantRow& row : billing::read_grant_rows(TextFile::decode("f", input), {}))
    require(row.request()["amount"].find(',') == std::string::npos, "an amount has no comma left");
}

/// As `steward check` does. No check runs.
void read_arguments(const Strings& words) {
  const health::CheckType* type = health::find_check(words[0]);
  health::Call call{
      .words = {words.begin() + 1, words.end()}, .may_act = false, .only_validates = true};
  try {
    if (type != nullptr) type->run(call);
  } catch (const health::Call::Validated&) {
    return;
  }
}

void nhc_conf(std::string_view input) {
  const TextFile file =
      requiring_file_in_error("nhc.conf", [&] { return TextFile::decode("nhc.conf", input); });
  int last = 0;
  for (const health::Line& line : health::read_nhc_conf(file, {"n01.example", "n01"}, false)) {
    require(line.number > last, "lines keep their order");
    last = line.number;
    if (!line.mistake.empty()) continue;
    if (const auto words = health::plain_words(line.check); words && !words->empty())
      read_arguments(*words);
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

void steward_yaml(std::string_view input) {
  // A script would be run.
  if (input.find("lua") != std::string::npos) return;
  ConfigFiles files("/none/steward.yaml", {{"/none/steward.yaml", std::string(input)}});
  requiring_file_in_error("steward.yaml", [&] {
    commands::Configuration::read(files);
    policy::Policy::load(files);
  });
}

void lua_code(std::string_view input) {
  for (const std::string& finding : policy::lua::unknown_fields("site.lua", input))
    require(finding.starts_with("site.lua:"), "a finding names the file");
}

void test_cases(std::string_view input) {
  const Fd memory(checked(memfd_create("cases", MFD_CLOEXEC), "cannot make a file in memory"));
  write_all(memory, input, "a file in memory");
  const workbench::TestFile file(fmt::format("/proc/self/fd/{}", memory.get()), "cases");
  if (!file.root().has("cluster")) return;  // A real controller would be asked.
  workbench::Site site(file.root());
  file.cases(site);
}

}  // namespace

std::vector<Target> site_file_targets() {
  return {
      {"grant_file", grant_file}, {"list_file", list_file},           {"lua_code", lua_code},
      {"nhc_conf", nhc_conf},     {"pbs_directives", pbs_directives}, {"schemata", schemata},
      {"slurm_conf", slurm_conf}, {"steward_yaml", steward_yaml},     {"test_cases", test_cases}};
}

}  // namespace steward::fuzz
