#include "policy/rules/tpu_sizes.h"
#include "support.h"

namespace steward::testing {
namespace {

std::string cluster_config_with(std::string_view nodeset) {
  return fmt::format("partitions:\n  pod: {{partition_nodeset_tpu: [s]}}\nnodeset_tpu:\n  s: {}\n",
                     nodeset);
}

uint64_t vms_of(std::string_view nodeset) {
  ConfigFiles files("steward.yaml", {{"c.yaml", cluster_config_with(nodeset)}});
  return *policy::read_tpu_sizes(Yaml::parse({"steward.yaml", "file: c.yaml"}), files)
              .at("pod")
              .begin();
}

const Site& site() {
  static const Site kSite("- {use: tpu, sizes: {small: v2-8, pod: v3-32, cube: 2x2x4, big: 16}}");
  return kSite;
}

JobSpec on(const char* partition, uint64_t nodes) {
  return {.partition = partition, .max_nodes = nodes, .min_nodes = nodes};
}

std::string shape(const Result& result) {
  if (!result.accepted()) return "refused";
  return fmt::format("{}-{} nodes, {} switches", result.job.min_nodes.value_or(0),
                     result.job.max_nodes.value_or(0), result.job.req_switch.value_or(0));
}

TEST(TpuSizes, FollowFromTypeOrTopology) {
  const std::map<std::string, uint64_t> types{{"v2-8", 1},    {"v4-16", 2},     {"v3-32", 4},
                                              {"v3-128", 16}, {"v3-1024", 128}, {"v4-4", 1}};
  for (const auto& [type, vms] : types)
    EXPECT_EQ(vms_of("{node_type: " + type + ", accelerator_config: null}"), vms) << type;
  const std::map<std::string, uint64_t> topologies{{"1x1", 1}, {"2x2x1", 1},  {"2x2x2", 2},
                                                   {"4x4", 4}, {"4x4x4", 16}, {"16x16", 64}};
  for (const auto& [topology, vms] : topologies) {
    EXPECT_EQ(
        vms_of("{node_type: v2-8, accelerator_config: {version: V4, topology: " + topology + "}}"),
        vms)
        << topology;
  }
  EXPECT_EQ(vms_of("{node_type: v2-8, accelerator_config: {version: '', topology: 4x4}}"), 4U);
}

TEST(TpuSizes, MistakesAreFoundAtLoad) {
  const std::map<std::string, std::string> mistakes{
      {"{node_type: v5litepod-16}", "c.yaml:4: the size of a 'v5litepod' TPU is not known"},
      {"{accelerator_config: {version: V5P, topology: 2x2}}", "'V5P' TPU is not known"},
      {"{accelerator_config: {version: V4, topology: 0x4}}", "'topology' needs a topology"},
      {"{accelerator_config: {version: V4, topology: 2xx4}}", "'topology' needs a topology"},
      {"{accelerator_config: {version: V4, topology: 3x3}}", "9 chips, which do not fill"},
      {"{accelerator_config: {version: V4, topology: 4294967296x4294967296}}", "over the limit"},
      {"{node_type: v3}", "'node_type' needs a type"},
      {"{node_type: null}", "has neither"},
  };
  for (const auto& mistake : mistakes)
    EXPECT_TRUE(has(error_of([&] { vms_of(mistake.first); }), mistake.second));
  EXPECT_TRUE(has(policy_error("- {use: tpu, file: c}",
                               {{"c", "partitions: {a: {partition_nodeset_tpu: [x]}}"}}),
                  "c:1: nodeset 'x' is not defined"));
  EXPECT_TRUE(has(policy_error("- {use: tpu, file: c}", {{"c", ""}}), "no 'partitions'"));
}

TEST(TpuSizes, AStatedSizeStandsInForAnUnknownFamily) {
  const Site stated("- {use: tpu, file: c, sizes: {pod: 2}}",
                    {{"c", cluster_config_with("{node_type: v5litepod-16}")}});
  EXPECT_EQ(shape(stated.submit(on("pod", 3))), "6-6 nodes, 3 switches");
}

TEST(Tpu, NodeCountsThatOnlyTheApiCanSend) {
  EXPECT_EQ(shape(site().submit({.partition = "pod", .min_nodes = 2})), "8-8 nodes, 2 switches");
  EXPECT_EQ(shape(site().submit(on("pod", 0))), "refused");
  EXPECT_EQ(shape(site().submit(on("pod", 1U << 30))), "refused");
  EXPECT_EQ(shape(site().submit(on("pod", kUnlimited))), "refused");
  EXPECT_EQ(shape(site().submit({.partition = "pod", .max_nodes = 8, .min_nodes = 4})), "refused");
}

TEST(Tpu, UpdatesCountTpusAndNeverScaleTwice) {
  EXPECT_EQ(shape(site().update(on("pod", 8), {.max_nodes = 3, .min_nodes = 3})),
            "12-12 nodes, 3 switches");
  EXPECT_EQ(shape(site().update(on("pod", 8), {.name = "x"})), "8-8 nodes, 0 switches");
  EXPECT_EQ(shape(site().update(on("pod", 8), {.req_switch = 7})), "8-8 nodes, 2 switches");
  EXPECT_EQ(shape(site().update(on("pod", 8), {.partition = "cube"})), "8-8 nodes, 0 switches");
  EXPECT_EQ(shape(site().update(on("pod", 8), {.partition = "big"})), "32-32 nodes, 2 switches");
  EXPECT_EQ(shape(site().update(on("pod", 8), {.partition = "cpu"})), "2-2 nodes, 0 switches");
  EXPECT_EQ(shape(site().update(on("cpu", 3), {.partition = "pod"})), "12-12 nodes, 3 switches");
  EXPECT_EQ(shape(site().update(on("pod", 8), {.partition = "pod,cpu"})), "refused");
  EXPECT_EQ(shape(site().update(on("pod", 8), {.max_nodes = 12})), "refused");
  EXPECT_EQ(shape(site().update(on("pod", 3), {.name = "older than the rule"})),
            "3-3 nodes, 0 switches");
}

TEST(Tpu, AnAddedPartitionOfAnotherSizeIsDropped) {
  const Site adding(
      "- {use: add_partitions, partitions: [cpu, cube]}\n- {use: tpu, sizes: {pod: 4, cube: 4}}");
  const Result result = adding.submit(on("pod", 2));
  EXPECT_EQ(result.job.partition, "pod,cube");
  EXPECT_EQ(shape(result), "8-8 nodes, 2 switches");
}

}  // namespace
}  // namespace steward::testing
