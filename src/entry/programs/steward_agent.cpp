// The daemon that measures a node's jobs, and watches its health.
#include <malloc.h>

#include "build_info.h"
#include "core/base/log.h"
#include "core/cli/options.h"
#include "core/os/host.h"
#include "node/agent/gpu_watch.h"
#include "node/agent/run.h"
#include "node/gate/job.h"
#include "server/client/locate.h"
#include "slurm/api/installation.h"

namespace steward::agent {
namespace {

constexpr std::string_view kUsage =
    "Usage: steward-agent [--config FILE] [--node NAME]\n"
    "Measures what this node's jobs use, watches its health, and reports both to stewardd.\n\n";

constexpr auto kOptions = std::to_array<Option>({
    {"--config", "FILE", "The steward.yaml to follow"},
    {"--node", "NAME", "Slurm's name for this node [the short host name]"},
    {"--watch-gpus", "", ""},
    {"--version", "", "Print the version"},
    {"-h --help", "", "Print this help"},
});

http::Client connect_to_stewardd(const ConfigFiles& config) {
  std::optional files = config;
  return server::client_for(files);
}

int start(const Strings& words) {
  const auto arguments = Arguments::parse(words, kOptions, Arguments::Order::any);
  if (!arguments.operands.empty())
    throw UsageError("{} is not an option", excerpt(arguments.operands[0]));
  if (arguments.has("-h")) {
    fmt::print("{}{}", kUsage, options_help(kOptions));
    return 0;
  }
  if (arguments.has("--version")) {
    fmt::print("steward-agent {}, built for Slurm {}\n", build_info::kVersion,
               slurm::built_for().name());
    return 0;
  }
  const std::string node = arguments.last("--node").value_or(short_host_name());
  if (!node::is_plain_name(node)) throw UsageError("{} is not a node's name", excerpt(node));
  if (arguments.has("--watch-gpus")) GpuWatch::keep_reading(node);
  log::send_to([](log::Level level, const std::string& line) {
    std::fprintf(stderr, "steward-agent: %s%s\n", level == log::Level::error ? "error: " : "",
                 line.c_str());
  });
  mallopt(M_ARENA_MAX, 1);
  run(arguments.last("--config").value_or(""), node, connect_to_stewardd);
}

}  // namespace
}  // namespace steward::agent

int main(int argc, char** argv) {
  try {
    return steward::agent::start({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "steward-agent: %s\n", error.what());
    return dynamic_cast<const steward::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}
