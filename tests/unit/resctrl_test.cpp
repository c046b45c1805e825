#include <filesystem>

#include "node/resctrl/gpus.h"
#include "node/resctrl/limits.h"
#include "node/resctrl/placement.h"
#include "node/resctrl/plan.h"
#include "support.h"

namespace steward::resctrl {
namespace {

using testing::error_of;
using testing::has;
using Action = PlannedGroup::Action;

void put(const std::string& path, const std::string& line) {
  std::filesystem::create_directories(directory_of(path));
  write_file(path, (file_exists(path) ? read_file(path, 1 << 20) : "") + line + '\n');
}

/// A kernel's resctrl files, and its answers to writes. `./dev test resctrl` checks that the kernel
/// still gives these answers.
struct Recording {
  explicit Recording(std::string_view name) {
    const std::string text = read_file(fmt::format("{}/{}.txt", STEWARD_RECORDINGS, name), 1 << 20);
    const testing::TemporaryDirectory directory;
    Mount mount{directory / "resctrl"};
    for (const std::string_view line : lines_of(text)) {
      const std::vector<std::string_view> views = split(line, " ");
      const Strings words(views.begin(), views.end());
      if (words[0] == "options") mount.options = words[1];
      if (words[0] == "file") put(mount.path + '/' + words[1], words[2]);
      if (words[0] == "write")
        answers[words[1]] = join(Strings(words.begin() + 2, words.end()), "\n");
    }
    machine = Machine::read(mount, 2);
  }

  Machine machine;
  std::map<std::string, std::string> answers;
};

Settings settings_from(const std::string& section, const std::string& slurms_file = "") {
  const testing::TemporaryDirectory directory;
  write_file(directory / "steward.yaml", "resctrl: " + section);
  if (!slurms_file.empty()) write_file(directory / "resctrl.yaml", slurms_file);
  ConfigFiles files(directory / "steward.yaml");
  return Settings::read(files);
}

std::string slurms_file(std::string_view cpu_only) {
  return fmt::format(R"(groups:
  - name: cpu_only
    schemata: |
      {}
  - {{name: gpu_one_per_socket, schemata: "MB:0=35;1=35"}}
  - {{name: gpu_two_per_socket, schemata: "MB:0=70;1=70"}}
)",
                     cpu_only);
}

/// The limits of a group with these keys, or why it has none.
std::string limits(const Machine& machine, std::string_view keys, std::string_view more = "") {
  std::string summary;
  const std::string error = error_of([&] {
    const std::string section = fmt::format("{{groups: [{{name: cpu_only, {}}}], {}}}", keys, more);
    summary = summary_of(plan_for(settings_from(section), machine, {}).groups.at(0).schemata);
  });
  return summary + error;
}

TEST(ResctrlPlan, RefusesWhatTheKernelRefusesAndPredictsWhatItReadsBack) {
  for (const char* name : {"intel-rw", "intel-cdp", "intel-mba_MBps", "amd-rw"}) {
    const Recording kernel(name);
    ASSERT_GT(kernel.answers.size(), 25U);
    for (const auto& [text, answer] : kernel.answers) {
      Schemata planned;
      const std::string error = error_of([&, written = text] {
        planned = plan_for(settings_from("", slurms_file(written)), kernel.machine, {})
                      .groups[0]
                      .schemata;
      });
      EXPECT_EQ(planned, parse_schemata(answer)) << name << ' ' << text << ' ' << error;
      if (answer == "refused") {
        EXPECT_TRUE(has(error, "resctrl.yaml:4: "));
      }
    }
  }
}

TEST(ResctrlPlan, TakesDomainsFromTheKernel) {
  Machine machine = Recording("amd-rw").machine;
  for (Resource& resource : machine.resources)
    resource.domains = {0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23};
  EXPECT_EQ(limits(machine, "bandwidth: 16GB/s"), "L3:all=fff MB:all=16");
  EXPECT_TRUE(has(limits(machine, "schemata: 'L3:23=1;all=f'"), ";7=f;16=f;17=f;"));
  EXPECT_TRUE(has(limits(machine, "schemata: 'L3:23=1;all=f'"), ";22=f;23=1 "));
  EXPECT_TRUE(
      has(limits(machine, "schemata: 'L3:8=f'"), "no domain 8 on this node; it has 0-7,16-23"));
}

TEST(ResctrlPlan, ConvertsBandwidthOrRefuses) {
  const Machine intel = Recording("intel-rw").machine;
  const Machine amd = Recording("amd-rw").machine;
  const char* peak = "peak_bandwidth: 200 GB/s";
  EXPECT_TRUE(
      has(limits(amd, "bandwidth: 30%"), "steward.yaml:1: this node limits bandwidth in GB/s"));
  EXPECT_TRUE(has(limits(intel, "bandwidth: 60GB/s"), "limits bandwidth in percent"));
  EXPECT_EQ(limits(amd, "bandwidth: 30%", peak), "L3:all=fff MB:all=120");
  EXPECT_EQ(limits(amd, "bandwidth: 100%"), "L3:all=fff MB:all=2048");
  EXPECT_EQ(limits(amd, "bandwidth: 1MB/s"), "L3:all=fff MB:all=1");
  EXPECT_EQ(limits(amd, "bandwidth: 1000000GB/s"), "L3:all=fff MB:all=2048");
  EXPECT_EQ(limits(intel, "bandwidth: 62.5GB/s", peak), "L3:all=fff MB:all=40");
  EXPECT_EQ(limits(intel, "bandwidth: [9GB/s, 1%]"), "L3:all=fff MB:all=10");
  EXPECT_EQ(limits(Recording("intel-mba_MBps").machine, "bandwidth: [1%, 1GB/s]"),
            "L3:all=fff MB:all=954");
}

TEST(ResctrlPlan, CachePartsFitTogetherOnAnyNumberOfWays) {
  Machine machine = Recording("intel-rw").machine;
  EXPECT_EQ(limits(machine, "cache: 25%"), "L3:all=7 MB:all=100");
  EXPECT_EQ(limits(machine, "cache: 1%"), "L3:all=1 MB:all=100");
  EXPECT_EQ(limits(machine, "cache: 99%-100%"), "L3:all=800 MB:all=100");
  const auto mask = [&](Range part) {
    Strings warnings;
    return limits_for({.name = "group", .cache = part}, {}, machine, warnings)["L3"][0];
  };
  for (const unsigned ways : {11U, 12U, 15U, 16U, 20U, 32U}) {
    const uint64_t full = machine.resources[0].full = (uint64_t{1} << ways) - 1;
    for (uint64_t border = 1; border <= 90; ++border) {
      EXPECT_EQ(mask({0, border}) + mask({border, 100}), full) << ways << ' ' << border;
      EXPECT_EQ(mask({0, border}) & mask({border, 100}), 0U);
    }
  }
  machine.resources[0].least = 2;
  EXPECT_EQ(mask({0, 1}), 3U);
}

TEST(ResctrlPlan, AvoidsAnExclusiveGroup) {
  Machine machine = Recording("intel-rw").machine;
  machine.groups.push_back({"theirs", {{"L3", {{0, 0xf}, {1, 0x300}}}}, "exclusive"});
  EXPECT_EQ(limits(machine, "bandwidth: 50%"), "L3:0=ff0;1=ff MB:all=50");
  EXPECT_EQ(limits(machine, "cache: 50%"), "L3:0=f0;1=f MB:all=100");
  EXPECT_TRUE(has(limits(machine, "schemata: 'L3:0=18'"), "overlaps the exclusive group 'theirs'"));
}

TEST(ResctrlPlan, WritesOnlyWhatDiffersAndCountsWhatIsLeft) {
  Machine machine = Recording("intel-rw").machine;
  const Settings settings = settings_from("", slurms_file("MB:0=30"));
  for (const PlannedGroup& group : plan_for(settings, machine, {}).groups)
    machine.groups.push_back({group.name, group.schemata});
  EXPECT_FALSE(plan_for(settings, machine, {"cpu_only", "gone"}).changes_anything());
  machine.groups[1].schemata["L3"][1] = 1;
  EXPECT_EQ(plan_for(settings, machine, {}).groups[0].action, Action::rewrite);

  machine.groups.back().name = "old";
  machine.closids = 4;
  EXPECT_TRUE(
      has(error_of([&] { plan_for(settings, machine, {}); }),
          "resctrl.yaml:6: this node has 4 CLOSIDs, too few for the root and 3 groups beside old"));
  EXPECT_EQ(plan_for(settings, machine, {"old"}).removals, Strings{"old"});
  machine.rmids = 4;
  machine.groups[1].monitors = {"steward.n1.7"};
  EXPECT_EQ(error_of([&] { plan_for(settings, machine, {"old"}); }), "");
  machine.groups[0].monitors = {"theirs"};
  EXPECT_TRUE(has(error_of([&] { plan_for(settings, machine, {"old"}); }), "4 RMIDs, too few"));
}

TEST(ResctrlSchemata, ALongLineIsSplitForTheKernel) {
  Schemata schemata;
  for (uint64_t domain = 0; domain < 1000; ++domain) schemata["L2"][domain] = 0xffff;
  const Strings lines = lines_for(schemata);
  EXPECT_EQ(lines.size(), 3U);
  for (const std::string& line : lines) EXPECT_LT(line.size(), kMaxWriteLength);
  EXPECT_EQ(parse_schemata(join(lines, "\n")), schemata);
}

TEST(ResctrlSettings, AMistakeNamesItsLine) {
  const auto in_file = [](const std::string& text) {
    return error_of([&] { settings_from("", text); });
  };
  EXPECT_TRUE(has(in_file(slurms_file("MB:0=30\n\n      # why\n      L3:0=xyz")),
                  "resctrl.yaml:7: L3 needs a hexadecimal mask, found 'xyz'"));
  EXPECT_TRUE(has(in_file(slurms_file("MB:all=30")), "steward.yaml takes 'all'"));
  EXPECT_TRUE(
      has(in_file("groups: [{name: cpu_only, schemata: 'L3:0=f'}]"), "lacks gpu_one_per_socket"));
  EXPECT_TRUE(has(in_file("groups: [{name: cpu-only}]"), "did you mean 'cpu_only'"));
  EXPECT_TRUE(has(in_file(slurms_file("MB:0=30") + "  - {name: cpu_only, schemata: 'L3:0=f'}"),
                  "resctrl.yaml:7: the group cpu_only is defined twice"));
  EXPECT_TRUE(has(in_file("# nothing\n"), "lacks cpu_only"));

  const Machine machine = Recording("intel-rw").machine;
  for (const auto& [keys, message] : std::map<std::string, std::string>{
           {"cache: 25", "'cache' needs a share"},
           {"cache: 0%", "'cache' needs a share"},
           {"cache: 60-50%", "'cache' needs a share"},
           {"bandwidth: 30", "'bandwidth' needs 30%"},
           {"bandwidth: 10Gb/s", "'bandwidth' needs 30%"},
           {"bandwidth: [30%, 40%]", "one of each"},
           {"bandwith: 30%", "did you mean 'bandwidth'"},
           {"schemata: 'MB:all=30%'", "units are for 'cache' and 'bandwidth'"},
           {"when: {gpus: 3-1}", "'gpus' needs a count"},
           {"when: {qos: []}", "'qos' is empty"}})
    EXPECT_TRUE(has(limits(machine, keys), message));
  for (const char* name : {"../x", "tasks", "lonely"})
    EXPECT_TRUE(
        has(error_of([&] { settings_from(fmt::format("{{groups: [{{name: {}}}]}}", name)); }),
            fmt::format("'{}'", name)));
}

TEST(ResctrlChoice, TheFirstMatchingGroupComesBeforeSlurms) {
  const Settings settings = settings_from(R"({groups: [
      {name: first, when: {qos: [low, scav*], gpus: 0}},
      {name: second, when: {account: bio, partition: gpu, gpus_per_socket: 3+}}]})",
                                          slurms_file("MB:0=30"));
  EXPECT_EQ(group_for({}, settings), "cpu_only");
  EXPECT_EQ(group_for({.qos = "scavenger"}, settings), "first");
  EXPECT_EQ(group_for({.qos = "low", .has_whole_node = true}, settings), "");
  EXPECT_EQ(group_for({.qos = "low", .gpus = 2, .most_on_a_socket = 1}, settings),
            "gpu_one_per_socket");
  EXPECT_EQ(group_for({"gpu", "", "bio", 8, 4}, settings), "second");
  EXPECT_EQ(group_for({"gpu", "", "biology", 8, 4}, settings), "gpu_two_per_socket");
  EXPECT_EQ(
      group_for({.gpus = 1, .most_on_a_socket = 1}, settings_from("{groups: {name: cpu_only}}")),
      "");
}

TEST(ResctrlGpus, AGpuWithAnUnknownSocketCountsOnEverySocket) {
  const GpuLayout layout(R"(
slurmd: Gres Name=gpu Type=a Count=2 Index=0 ID=7 File=/dev/nvidia[0-1] Cores=0-15,16-31 CoreCnt=128 Links=(null)
slurmd: Gres Name=shard Type=(null) Count=8 Index=0 ID=9 File=/dev/nvidia0 Cores=32 CoreCnt=128
slurmd: Gres Name=gpu Type=a Count=1 Index=9 ID=7 File=/dev/nvidia9,/dev/nvidia-caps/9 Cores=48-63 CoreCnt=128
slurmd: Gres Name=gpu Type=a Count=1 Index=3 ID=7 File=/dev/nvidia3 Links=(null)
slurmd: Gres Name=gpu Type=a Count=1 Index=4 ID=7 File=/dev/nvidia4 Cores=0-63 CoreCnt=128)",
                         2, 64);
  EXPECT_EQ(layout.most_on_a_socket({}), 0U);
  EXPECT_EQ(layout.most_on_a_socket({0, 1}), 2U);
  EXPECT_EQ(layout.most_on_a_socket({1, 2}), 1U);
  EXPECT_EQ(layout.most_on_a_socket({2, 3}), 2U);
  EXPECT_EQ(layout.most_on_a_socket({0, 2, 4}), 2U);
  EXPECT_EQ(layout.most_on_a_socket({2, 99}), 2U);
}

TEST(ResctrlGpus, IndexesAreThoseOfGpusOfAnyType) {
  EXPECT_EQ(gpu_indexes_in("gpu:a100:3(IDX:0,2-3),nic:1(IDX:5),gpu:v100:1(IDX:7),gpufs(CNT:9)"),
            (std::set<uint64_t>{0, 2, 3, 7}));
  EXPECT_EQ(gpu_indexes_in("shard:2(0/2,0/2,2/2,0/2)"), std::set<uint64_t>{2});
  EXPECT_EQ(gpu_indexes_in("mps:50(IDX:1)"), std::set<uint64_t>{1});
  EXPECT_TRUE(gpu_indexes_in("gpu:0(IDX:N/A)").empty());
}

TEST(ResctrlCounters, SkipDomainsThatCannotCountAndPartsOfADomain) {
  const testing::TemporaryDirectory directory;
  put(directory / "mon_data/mon_L3_00/mbm_total_bytes", "1536320");
  put(directory / "mon_data/mon_L3_00/mon_sub_L3_00/mbm_total_bytes", "1000");
  for (const char* domain : {"01", "02", "03"}) {
    put(directory / fmt::format("mon_data/mon_L3_{}/mbm_total_bytes", domain), "Unavailable");
    put(directory / fmt::format("mon_data/mon_L3_{}/llc_occupancy", domain), "Error");
  }
  const Counters counters = Counters::of(directory / ".");
  EXPECT_EQ(counters.traffic_bytes, 1536320U);
  EXPECT_EQ(counters.cache_bytes, std::nullopt);
  EXPECT_EQ(counters.local_traffic_bytes, std::nullopt);
}

}  // namespace
}  // namespace steward::resctrl
