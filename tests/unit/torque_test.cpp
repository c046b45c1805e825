#include <gtest/gtest.h>

#include <filesystem>

#include "commands/torque/node_map.h"
#include "commands/torque/submit/submission.h"
#include "commands/torque/submit/values.h"
#include "core/base/shell_words.h"
#include "core/config/config_files.h"

namespace steward::torque {
namespace {

const UnixTime kNoon = Day{20260331}.start() + 12 * 3600;

std::string outcome(std::string_view command_line, const Script* script) {
  try {
    const auto arguments = Arguments::parse(split_words(command_line), qsub_options(),
                                            Arguments::Order::options_first);
    const Submission submission(arguments, script, kNoon);
    return join(submission.options(), " ") + std::string(submission.warnings.size(), '!');
  } catch (const Error&) {
    return "refused";
  }
}

/// Slurm's options, with a `!` for each warning. A directive must give the same.
std::string translated(const std::string& options) {
  const Script script("job.sh", "#PBS " + options + "\n");
  std::string result = outcome(options, nullptr);
  EXPECT_EQ(outcome("", &script), result) << options;
  return result;
}

void expect_all(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [options, wanted] : cases) EXPECT_EQ(translated(options), wanted) << options;
}

TEST(Qsub, Nodes) {
  expect_all({
      {"-l nodes=2:ppn=4", "--nodes=2 --ntasks-per-node=4"},
      {"-l ppn=4,nodes=2", "--nodes=2 --ntasks-per-node=4"},
      {"-l nodes=2:ppn=4+1:ppn=8", "--nodes=3 --ntasks=16!"},
      {"-l nodes=h1:ppn=2+h2:ppn=2", "--nodes=2 --ntasks-per-node=2 --nodelist=h1,h2"},
      {"-l nodes=1:ib:gpus=2:shared,proc=amd", "--nodes=1 --gpus-per-node=2 --constraint=ib&amd!"},
      {"-l nodes=1:ppn=2:walltime=1:00:00:mem=1g",
       "--nodes=1 --ntasks-per-node=2 --time=60 --mem=1024M"},
      {"-l mppwidth=8,mppdepth=2,mppnppn=4", "--ntasks=8 --ntasks-per-node=4 --cpus-per-task=2"},
      {"-l accelerator=True", "--gres=gpu:1"},
      {"-l accelerator=true,naccelerators=3", "--gres=gpu:3"},
      {"-l nodes=4:ppn=8:ib -l nodes=1", "--nodes=1"},
      {"-l nodes=1:ib+2:fat:ssd+1", "--nodes=4 --constraint=[(fat&ssd)*2&ib*1]"},
      {"-l nodes=h1:ppn=2+h1:ppn=2", "--nodes=1 --ntasks-per-node=4 --nodelist=h1"},
      {"-l nodes=0", "refused"},
      {"-l nodes=", "refused"},
      {"-l nodes=1:ppn=x", "refused"},
  });
}

TEST(Qsub, ChunksShareNodesIfTheyCanBeExpressedAsTasks) {
  expect_all({
      {"-l select=1:ncpus=4:mem=1gb", "--nodes=1 --mincpus=4 --mem=1024M"},
      {"-l select=ncpus=4:walltime=1:00", "--nodes=1 --mincpus=4 --time=1"},
      {"-l select=2:ncpus=8:mpiprocs=4:mem=8gb",
       "--ntasks=8 --cpus-per-task=2 --mincpus=8 --mem-per-cpu=1024M"},
      {"-l select=1:ncpus=2+1:ncpus=4", "--ntasks=6 --mincpus=4!"},
      {"-l select=1:ncpus=2:mpiprocs=2+1:ncpus=4:mpiprocs=4", "--ntasks=6 --mincpus=4"},
      {"-l select=2:ngpus=1:gpu_type=a100",
       "--ntasks=2 --mincpus=1 --gpus-per-task=a100:1 --gpu-bind=none"},
      {"-l place=scatter:excl,select=2:ncpus=8:mpiprocs=4:mem=8gb",
       "--nodes=2 --ntasks-per-node=4 --cpus-per-task=2 --mincpus=8 --mem=8192M --exclusive"},
      {"-l select=2:ncpus=2:mem=1gb -l place=pack",
       "--nodes=1 --ntasks-per-node=2 --cpus-per-task=2 --mincpus=4 --mem=2048M"},
      {"-l select=2:ncpus=8:mpiprocs=3",
       "--nodes=2 --ntasks-per-node=3 --cpus-per-task=2 --mincpus=8"},
      {"-l select=1:ncpus=1:mem=64gb+9:ncpus=8:mem=8gb",
       "--nodes=10 --ntasks=73 --mincpus=1 --mem=65536M!"},
      {"-l select=host=a+host=b", "--nodes=2 --nodelist=a,b"},
      {"-l select=2:ncpus=2,mem=1gb", "--nodes=2 --mincpus=2 --mem=1024M!"},
      {"-l place=free:group=switch", "!"},
      {"-l place=anywhere", "refused"},
      {"-l select=1:ncpus=2+", "refused"},
      {"-l select=1:ncpus", "refused"},
      {"-l select=", "refused"},
      {"-l select=1:ncpus=2+select=2", "refused"},
      {"-l select=1:ncpus=2:NODES=2", "refused"},
  });
}

TEST(Qsub, ResourcesThatSlurmHasUnderOtherNames) {
  expect_all({
      {"-l vmem=4gb", "--mem=4096M"},
      {"-l pvmem=1gb", "--mem-per-cpu=1024M"},
      {"-l qos=high,advres=course", "--qos=high --reservation=course"},
      {"-W 'x=QOS:high;FLAGS:ADVRES:course'", "--qos=high --reservation=course"},
      {"-l naccesspolicy=singleuser", "--exclusive=user"},
      {"-n -f", "--exclusive --no-kill"},
      {"-l nodes=2,jobfs=2gb", "--nodes=2 --tmp=1024M"},
      {"-l select=1:scratch_local=1gb", "--nodes=1 --tmp=1024M"},
      {"-l nodes=1:gpus=2,gpu_type=a100", "--nodes=1 --gpus-per-node=a100:2"},
      {"-l gpu_type=a100", "!"},
      {"-l select=1:ncpus=4:ompthreads=4", "--nodes=1 --cpus-per-task=4 --mincpus=4 --export=ALL"},
      {"-l procs=4,mem=4gb", "--ntasks=4 --mem=4096M!"},
      {"-l nodes=2:ppn=2#excl", "--nodes=2 --ntasks-per-node=2 --exclusive"},
      {"-l procs=4,tpn=2,hostlist=a+b,wd", "--ntasks=4 --ntasks-per-node=2 --nodelist=a,b"},
      {"-l min_walltime=1:00:00,max_walltime=2:00:00", "--time=120 --time-min=60"},
      {"-l select=1:ncpus=2:mpiprocs=0",
       "--nodes=1 --ntasks-per-node=1 --cpus-per-task=2 --mincpus=2"},
      {"-q @server -m ej", "--mail-type=END,ARRAY_TASKS"},
      {"-l qos=", "refused"},
  });
}

TEST(Qsub, AHostIsTakenOffAPath) {
  const std::string here = std::filesystem::current_path();
  const std::string home = environment_or("HOME", "~");
  for (const auto& [path, wanted] :
       std::map<std::string, std::string>{{"localhost:$PBS_O_WORKDIR/out", here + "/out"},
                                          {"${PBS_O_HOST}:$PBS_O_HOME/out", home + "/out"},
                                          {"login1.example:~/out", home + "/out"},
                                          {"login1:logs/out", home + "/logs/out"},
                                          {"login1:", "%x.o%j"},
                                          {"run-12:30.log", "run-12:30.log"},
                                          {"logs/a:b", "logs/a:b"},
                                          {"out.^array_index^", "out.%a"}})
    EXPECT_EQ(output_pattern(path, 'o', false), wanted) << path;
}

TEST(Qsub, NodesOnTheCommandLineReplaceTheScriptsWholeLayout) {
  const Script script("job.sh", "#PBS -l select=2:ncpus=8:mpiprocs=8,procs=16,gpus=1\n");
  EXPECT_EQ(outcome("-l nodes=1:ppn=2", &script),
            "--nodes=1 --ntasks-per-node=2 --gpus-per-node=1");
  EXPECT_EQ(outcome("-l ncpus=2,select=1", &script), "--nodes=1 --mincpus=2 --gpus-per-node=1");
  EXPECT_EQ(outcome("-l nodes=1:ppn=2:gpus=2", &script),
            "--nodes=1 --ntasks-per-node=2 --gpus-per-node=2");
}

TEST(Qsub, AnInvisibleMistakeInADirectiveNamesTheLineAndTheCause) {
  const std::string space = "job.sh:2: a no-break space";
  const std::string encoding = "job.sh:2: this line is not UTF-8";
  const std::string line_end = "job.sh:2: a carriage return";
  for (const auto& [line, wanted] :
       std::map<std::string, std::string>{{"#PBS\u00A0-h", space},
                                          {"\u00A0#PBS -h", space},
                                          {"#PBS -N\u00A0x", space},
                                          {"#PBS -N 'x\u00A0y'", space},
                                          {"#PBS -N x\u00A0# note", space},
                                          {"#PBS -l nodes=2#excl\u00A0", space},
                                          {"#PBS\xA0-h", encoding},
                                          {"\xA0#PBS -h", encoding},
                                          {"#PBS -N caf\xE9", encoding},
                                          {"#PBS -N x\r#PBS -h", line_end},
                                          {"# note\r#PBS -h", line_end}}) {
    Strings warnings;
    try {
      Script("job.sh", "#!/bin/sh\n" + line + "\n").directives("#PBS", warnings);
      ADD_FAILURE() << "accepted: " << printable(line);
    } catch (const Error& error) {
      EXPECT_EQ(std::string(error.what()).substr(0, wanted.size()), wanted) << printable(line);
    }
  }
}

TEST(Qsub, CommentsAndCommandsMayHoldAnyBytes) {
  const std::string text =
      "#!/bin/sh\n#PBS\u7528\n# caf\xE9\n#PBS -N caf\u00E9 # \xE9\u00A0\necho \xE9\n#PBS\u00A0-h\n";
  const Script script("job.sh", text);
  EXPECT_EQ(outcome("", &script), "--job-name=caf\u00E9!");
  EXPECT_FALSE(script.needs_conversion());
  EXPECT_EQ(script.runnable("/bin/sh"), text);
}

TEST(Qsub, TimesAndSizes) {
  expect_all({
      {"-l walltime=3600", "--time=60"},
      {"-l walltime=30:00", "--time=30"},
      {"-l walltime=1:0:1", "--time=61"},
      {"-l cput=1:00:00", "--time=60"},
      {"-l walltime=60,cput=1:00:00", "--time=1!"},
      {"-l walltime=2:00:00:00", "--time=2880"},
      {"-l walltime=1:00.5", "--time=1"},
      {"-l walltime=1.5", "refused"},
      {"-l walltime=1:0:0:0:0", "refused"},
      {"-l mem=1mw", "--mem=8M"},
      {"-l walltime=0", "refused"},
      {"-l walltime=1::0", "refused"},
      {"-l walltime=1:00:", "refused"},
      {"-l walltime=1-00:00", "refused"},
      {"-l mem=1024", "--mem=1M"},
      {"-l mem=500kb", "--mem=1M"},
      {"-l mem=1.5GB,file=2t", "--mem=1536M --tmp=2097152M"},
      {"-l pmem=2gb", "--mem-per-cpu=2048M"},
      {"-l vmem=9gb,pvmem=9gb,mem=1gb", "--mem=1024M!!"},
      {"-l mem=-1gb", "refused"},
      {"-l mem=nan", "refused"},
      {"-l mem=4gib", "refused"},
      {"-l 'mem=4 gb'", "refused"},
      {"-l mem=1eb", "refused"},
      {"-l mem=1bw", "refused"},
      {"-l mem=131073w", "--mem=2M"},
      {"-l mem", "refused"},
  });
}

TEST(Qsub, OtherOptions) {
  expect_all({
      {"-m abe", "--mail-type=BEGIN,END,FAIL"},
      {"-ma", "--mail-type=FAIL"},
      {"-m ne", "--mail-type=NONE"},
      {"-p -100 -l nice=3", "--nice=100"},
      {"-p 2000", "refused"},
      {"-A mine -W group_list=ours", "--account=mine"},
      {"-W depend=afterok:1.s:2[3],afterany:4,group_list=g",
       "--account=g --dependency=afterok:1:2_3,afterany:4"},
      {"-hV -J 1-9%2 -ry -P key", "--array=1-9%2 --export=ALL --hold --wckey=key --requeue"},
      {"-cwd -pe shm 4 -wd /tmp", "--chdir=/tmp --cpus-per-task=4"},
      {"-W depend=afterok:5[1,3]:6[1-9:8]", "--dependency=afterok:5_1:5_3:6_1:6_9"},
      {"-W depend=afterok:5:", "refused"},
      {"-W depend=", "refused"},
      {"-pe shm", "refused"},
      {"-t 1-2 -o out.%3a", "--array=1-2 --output=out.%3a"},
      {"-k oe -c n -u bob", "!"},
  });
}

TEST(Qsub, AStartTimeIsTheNextMatchingTime) {
  expect_all({
      {"-a 1300", "--begin=2026-03-31T13:00:00"},
      {"-a 1100.30", "--begin=2026-04-01T11:00:30"},
      {"-a 311100", "--begin=2026-05-31T11:00:00"},
      {"-a 02290000", "--begin=2028-02-29T00:00:00"},
      {"-a 2701021304", "--begin=2027-01-02T13:04:00"},
      {"-a now+1hour", "--begin=now+1hour"},
      {"-a 2500", "refused"},
      {"-a 02300000", "refused"},
      {"-a 130", "refused"},
  });
}

TEST(Gnodes, Bars) {
  const auto bar = [](uint64_t allocated, std::optional<double> load, NodeRecord node = {}) {
    node.usable_cpus = 8;
    node.usable_memory = 1000;
    node.allocated_cpus = allocated;
    node.load = load;
    return bar_of(node);
  };
  EXPECT_EQ(bar(4, 2.5), "...._OOO");
  EXPECT_EQ(bar(4, 6.1), "....!!!!");
  EXPECT_EQ(bar(4, std::nullopt), "....????");
  EXPECT_EQ(bar(2, 1, {.allocated_memory = 1000}), "_______O");
  EXPECT_EQ(bar(2, 2, {.kind = NodeClass::draining}), "      OO");
  EXPECT_EQ(bar(0, 0, {.kind = NodeClass::maintenance}), "DOWN");
  EXPECT_EQ(bar(0, 0, {.kind = NodeClass::reserved}), "RESV");
  EXPECT_EQ(bar(0, 0, {.kind = NodeClass::down, .is_unknown = true}), "UNKN");
}

TEST(Gnodes, BoxesAreStraightWhateverTheNames) {
  NodeMap map{.inventory = {.partitions = {{.name = "a-partition-with-a-very-long-name"}}}};
  for (const char* name : {"n10", "n9", "fat-node1"})
    map.inventory.nodes.push_back(
        {.name = name, .partitions = {map.inventory.partitions[0].name}, .usable_cpus = 2});
  for (const size_t width : {1, 50, 200}) {
    const std::string text = map.boxes(width);
    const auto lines = split(text, "\n");
    for (const std::string_view line : lines) EXPECT_EQ(line.size(), lines[0].size()) << text;
  }
  EXPECT_LT(map.boxes(1).find("n9"), map.boxes(1).find("n10"));
}

}  // namespace
}  // namespace steward::torque
