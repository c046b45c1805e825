#include "core/model/gres.h"
#include "support.h"

namespace steward::testing {
namespace {

const Partition kFat{.name = "fat", .shapes = {{96, 1000, 4}}};

TEST(Gres, EverySpellingIsTwoGpus) {
  for (const char* list :
       {"gpu:2", "gres:gpu:2", "gres/gpu:2", "gres/gpu:a100:2", "gres:gpu:a100:2",
        "cpu=4,gres/gpu=2", "gres/gpu:a100=2", "gres:gpu:a100:1,gres:gpu:k80",
        "gres:gpu:7,gres:gpu:2", "gres/gpu:2,gres/gpu:0"}) {
    EXPECT_EQ(gres_count(list, "gpu"), 2U) << list;
  }
}

TEST(Gres, WhatSlurmTakesForNoneIsNone) {
  for (const char* list : {"", "gres:gpu:0", "gres/gpu:a100:0", "gres/gpu:00", "gres/gpu:-0",
                           "gres/gpu: 0", "gres/gpu:0k", "gres/gpu:k", "gres/gpu:16384p",
                           "gres/gpumem:4", "gres/nogpu:1", "gres/fpga:gpu:1", "gres/:gpu:1"}) {
    EXPECT_EQ(gres_count(list, "gpu"), 0U) << list;
  }
}

TEST(Gres, CountsANodesGpus) {
  EXPECT_EQ(node_gres_count("gpu:h100:8(S:0-1)", "gpu"), 8U);
  EXPECT_EQ(node_gres_count("gpu:a:2(S:0,2),gpu:b:1(S:1),shard:16(S:0)", "gpu"), 3U);
}

TEST(JobSize, CountsGpusHoweverTheyAreAskedFor) {
  EXPECT_EQ(gpu_count({.tres_per_node = "gres/gpu:2"}, 3), 6U);
  EXPECT_EQ(gpu_count({.tres_per_job = "gres/gpu:5"}, 3), 5U);
  EXPECT_EQ(gpu_count({.tres_per_task = "gres/gpu=2", .num_tasks = 4}, 1), 8U);
  EXPECT_EQ(gpu_count({.tres_per_socket = "gres/gpu:1", .sockets_per_node = 2}, 2), 4U);
  EXPECT_EQ(gpu_count({.ntasks_per_tres = 2, .num_tasks = 6}, 1), 3U);
  EXPECT_EQ(gpu_count({}, 1), 0U);
}

TEST(JobSize, WholeNodesCountAllTheirCores) {
  EXPECT_EQ(cpu_count({.min_nodes = 2, .shared = 0}, kFat), 192U);
  EXPECT_EQ(cpu_count({.min_nodes = 2, .shared = 0}, {.name = "thin", .shapes = {{24, 1000, 0}}}),
            48U);
  EXPECT_EQ(cpu_count({.min_nodes = 2}, kFat), 2U);
}

TEST(JobSize, NodesFollowFromTasksAndGpus) {
  EXPECT_EQ(fewest_nodes({.cpus_per_task = 10, .num_tasks = 10}, kFat), 2U);
  EXPECT_EQ(fewest_nodes({.ntasks_per_node = 3, .num_tasks = 10}, kFat), 4U);
  EXPECT_EQ(fewest_nodes({.tres_per_job = "gres/gpu:9"}, kFat), 3U);
  EXPECT_EQ(fewest_nodes({.num_tasks = 500, .overcommit = 1}, kFat), 1U);
  EXPECT_EQ(fewest_nodes({.num_tasks = 500}, {.name = "shapes unknown"}), 1U);
  EXPECT_EQ(most_nodes({.num_tasks = 4}), 4U);
  EXPECT_EQ(most_nodes({.max_nodes = 2, .num_tasks = 4}), 2U);
  EXPECT_EQ(most_nodes({.cpus_per_task = 8, .min_cpus = 8}), 1U);
}

TEST(JobSize, MemoryIsPerNodeCpuOrGpu) {
  EXPECT_TRUE(memory_request({.min_mem_per_node = 0}) == (Memory{0, Memory::Per::node}));
  EXPECT_TRUE(memory_request({.min_mem_per_cpu = 100}) == (Memory{100, Memory::Per::cpu}));
  EXPECT_TRUE(memory_request({.mem_per_tres = "gres:gpu:2048"}) ==
              (Memory{2048, Memory::Per::gpu}));
  EXPECT_FALSE(memory_request({}));
}

TEST(JobSize, CountsArrayTasks) {
  EXPECT_EQ(array_size({.array_inx = "0-15:4,20,30-31%2"}), 7U);
  EXPECT_FALSE(array_size({}));
}

TEST(Update, SetsClearsAndIgnoresAsSlurmDoes) {
  const JobSpec before{
      .features = "a", .name = "old", .network = "sharp", .min_mem_per_cpu = 5, .time_limit = 9};
  const JobSpec changes{.features = "",
                        .name = "new",
                        .network = "none",
                        .min_mem_per_node = 7,
                        .ntasks_per_tres = 1};
  EXPECT_TRUE(updated(before, changes) ==
              (JobSpec{.name = "new", .min_mem_per_node = 7, .time_limit = 9}));
}

TEST(Cluster, ADrainedPartitionPassesJobsOnUnlessInACircle) {
  const Cluster cluster{{{.name = "a", .takes_jobs = false, .alternate = "b"},
                         {.name = "b", .takes_jobs = false, .alternate = "c"},
                         {.name = "c"},
                         {.name = "loop", .takes_jobs = false, .alternate = "loop"}}};
  EXPECT_EQ(cluster.destination(*cluster.find("a")).name, "c");
  EXPECT_EQ(cluster.destination(*cluster.find("loop")).name, "loop");
}

}  // namespace
}  // namespace steward::testing
