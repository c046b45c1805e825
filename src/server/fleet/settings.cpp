#include "server/fleet/settings.h"

#include <filesystem>

#include "core/config/fleet_section.h"
#include "slurm/api/host_list.h"

namespace steward::fleet {
namespace {

Milliseconds read_time(const Yaml& value, Milliseconds fallback) {
  const Milliseconds time = value.duration_or(fallback);
  if (time < std::chrono::seconds(1)) value.fail("'{}' must be at least 1s", value.key());
  return time;
}

RepairLimit read_limit(const Yaml& value, RepairLimit limit) {
  value.allow_only({"repairs", "within"});
  if (const Yaml repairs = value["repairs"]) limit.repairs = repairs.number(1, 100'000);
  limit.within = std::chrono::ceil<std::chrono::seconds>(read_time(value["within"], limit.within));
  return limit;
}

std::set<std::string> read_nodes(const Yaml& value) {
  std::set<std::string> nodes;
  for (const Yaml& item : value.items()) {
    const std::string list = item.text();
    if (list.find_first_of("*?{") != std::string::npos)
      item.fail("'nodes' takes host lists such as gpu[01-16], and no patterns; found {}",
                excerpt(list));
    try {
      for (std::string& node : slurm::expand_hosts(list)) nodes.insert(std::move(node));
    } catch (const Error& error) {
      item.fail("{}", error.what());
    }
  }
  return nodes;
}

ValidationTest read_test(const Yaml& item, ConfigFiles& files) {
  if (!item.is_mapping() || !item["script"])
    item.fail("a test needs a 'script', as in '- {{script: dcgm.sh, every: 7d}}'");
  item.allow_only({"name", "script", "options", "nodes", "time", "every", "tolerance"});
  ValidationTest test{.script = std::filesystem::absolute(files.resolve(item["script"].text())),
                      .options = item["options"].texts_or({}),
                      .nodes = read_nodes(item["nodes"])};
  test.name = item["name"].text_or(std::filesystem::path(test.script).stem().string());
  test.time = read_time(item["time"], test.time);
  if (item.has("every")) test.every = read_time(item["every"], {});
  if (item.has("nodes") && test.nodes.empty())
    item["nodes"].fail("'nodes' is empty; leave it out to test all nodes");
  for (const std::string& option : test.options) {
    if (!option.starts_with("--") || option.find(" -") != std::string::npos)
      item["options"].fail("write each option as one word, such as --account=ops; found {}",
                           excerpt(option));
  }
  if (const Yaml tolerance = item["tolerance"]) {
    const std::string text = tolerance.text();
    test.tolerance = parse_number(trim(text.substr(0, text.size() - 1))).value_or(0);
    if (!text.ends_with('%') || test.tolerance < 1 || test.tolerance > 100)
      tolerance.fail("'tolerance' must be from 1% to 100%");
  }
  try {
    if (!read_file(test.script, size_t{4} << 20).starts_with("#!"))
      files.warn(
          fmt::format("sbatch will refuse {}, because it does not begin with #!", test.script));
  } catch (const Error& error) {
    files.warn(fmt::format("{}; stewardd needs this script", error.what()));
  }
  return test;
}

}  // namespace

std::optional<Settings> Settings::read(ConfigFiles& files) {
  const std::optional<FleetAgentSettings> agents = FleetAgentSettings::read(files);
  if (!agents) return std::nullopt;
  const Yaml section = kFleetSection.read(files);
  Settings settings{
      .is_enforced = section["mode"] && section["mode"].choice({"shadow", "enforce"}) == 1,
      .interval = agents->interval,
      .checks_address = section["check_address"].flag_or(true),
      .notify = notify::Settings::read(files).value_or(notify::Settings())};
  if (const Yaml most = section["at_most"]) settings.at_most = most.number(1, 100'000);
  settings.breaker = read_limit(section["breaker"], settings.breaker);
  settings.quarantine = read_limit(section["quarantine"], settings.quarantine);
  settings.reboot_timeout = read_time(section["reboot_timeout"], settings.reboot_timeout);
  for (const Yaml& item : section["validate"].items()) {
    ValidationTest test = read_test(item, files);
    if (settings.test_named(test.name) != nullptr)
      item.fail("another test is called {}; give this one a 'name'", excerpt(test.name));
    settings.tests.push_back(std::move(test));
  }
  if (settings.is_enforced && !settings.notify.sends(notify::Topic::fleet))
    files.warn(
        "nobody is told when a repair fails, because none of notify.destinations has the topic "
        "fleet");
  return settings;
}

const ValidationTest* Settings::test_named(std::string_view name) const {
  const auto found = std::ranges::find(tests, name, &ValidationTest::name);
  return found == tests.end() ? nullptr : &*found;
}

}  // namespace steward::fleet
