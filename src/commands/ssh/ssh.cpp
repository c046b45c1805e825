#include <array>
#include <cmath>

#include "commands/commands.h"
#include "commands/ssh/fan_out.h"
#include "core/base/text_file.h"
#include "core/cli/options.h"
#include "core/cli/program.h"
#include "core/os/file.h"
#include "node/health/match.h"
#include "slurm/api/host_list.h"

namespace steward::commands {
namespace {

constexpr std::string_view kAbout =
    "Runs a command on many hosts through ssh, and prints each host's result when it finishes.";

constexpr auto kOptions = std::to_array<Option>({
    {"-w -n --nodelist", "HOSTS", "Hosts, such as n[01-16],gpu3. All lists and files are combined"},
    {"-f --nodefile", "FILE", "A file with one host on each line"},
    {"-r --regexp", "REGEX", "Use only the hosts whose names begin with a match"},
    {"-p --max-threads", "N", "Maximum number of open connections [10]"},
    {"-c --connect-timeout", "S", "Seconds to wait for a connection [10]"},
    {"-t --command-timeout", "S", "Seconds from the start of ssh until it is killed [no limit]"},
    {"-s --status", "", "Print the unfinished hosts every second"},
    {"-h --help", "", "Print this help"},
});

Strings hosts_in_file(const std::string& path) {
  const TextFile file = TextFile::decode(path, read_file_or_pipe(path, size_t{64} << 20));
  Strings hosts;
  for (int number = 1; const std::string_view line : lines_of(file.text)) {
    try {
      std::ranges::move(
          slurm::expand_hosts(join(split(line.substr(0, line.find('#')), " \t"), ",")),
          std::back_inserter(hosts));
    } catch (const Error& error) {
      throw Error("{}:{}: {}", path, number, error.what());
    }
    ++number;
  }
  return hosts;
}

double positive(std::string_view option, const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !std::isfinite(number) || number <= 0 || number >= 1e9)
    throw UsageError("{} takes a number above 0, not {}", option, excerpt(text));
  return number;
}

/// Users of parallel-ssh-cmd write Python's `\d`, which POSIX does not have.
health::Match host_filter(std::string_view regex) {
  try {
    return health::Match(regex.empty() ? "*"
                                       : fmt::format("/^({})/", replaced(regex, "\\d", "[0-9]")));
  } catch (const Error& error) {
    throw UsageError("{}", error.what());
  }
}

ssh::Plan plan_for(const Arguments& arguments) {
  ssh::Plan plan{.command = join(arguments.operands, " ")};
  std::string regex;
  for (const auto& [name, given] : arguments.options) {
    const std::string value = given.substr(given.starts_with('=') ? 1 : 0);  // As in `-f=hosts`.
    if (name == "-w") std::ranges::move(slurm::expand_hosts(value), std::back_inserter(plan.hosts));
    if (name == "-f") std::ranges::move(hosts_in_file(value), std::back_inserter(plan.hosts));
    if (name == "-r") regex = value;
    if (name == "-p") plan.max_connections = static_cast<size_t>(std::ceil(positive(name, value)));
    if (name == "-c")
      plan.connect_seconds = static_cast<unsigned>(std::ceil(positive(name, value)));
    if (name == "-t")
      plan.timeout = Milliseconds(static_cast<int64_t>(positive(name, value) * 1000));
  }
  if (trim(plan.command).empty()) throw UsageError("no command was given");
  std::erase_if(plan.hosts, std::not_fn(host_filter(regex)));
  if (plan.hosts.empty()) throw Error("there are no hosts; name some with -w or -f");
  return plan;
}

void print(const ssh::Reply& reply, size_t done, size_t total) {
  const std::string prefix = fmt::format("{:>8}  {:<10}{:>5}  ", fmt::format("{}/{}", done, total),
                                         reply.host, reply.status);
  for (const std::string_view line : lines_of(trim(reply.output)))
    fmt::print("{}{}\n", prefix, printable_with_colour(line));
  std::fflush(stdout);
  for (const std::string_view line : split(trim(reply.errors), "\r\n"))
    fmt::print(stderr, "{}{}\n", prefix, printable_with_colour(line));
}

void print(const std::vector<ssh::Waiting>& waiting) {
  constexpr size_t kWidth = 120;
  Strings items;
  for (const auto& [host, is_connected, time] : waiting)
    items.push_back(fmt::format("{}[{}:{}s]", host, is_connected ? 'R' : 'C', time.count()));
  const std::string line = fmt::format("# waiting on {}: {}", waiting.size(), join(items, ", "));
  fmt::print("{}\n", line.size() > kWidth ? line.substr(0, kWidth - 2) + ".." : line);
  std::fflush(stdout);
}

int run_on_hosts(const Arguments& arguments) {
  const ssh::Plan plan = plan_for(arguments);
  size_t done = 0;
  bool has_any_failed = false;
  const auto on_reply = [&](const ssh::Reply& reply) {
    print(reply, ++done, plan.hosts.size());
    has_any_failed |= reply.status != 0;
  };
  ssh::fan_out(plan, on_reply, [&](const std::vector<ssh::Waiting>& waiting) {
    if (arguments.has("-s")) print(waiting);
  });
  return has_any_failed ? 1 : 0;
}

}  // namespace

void run_ssh(std::string_view name, const Strings& words) {
  const std::string synopsis = fmt::format("{} [OPTIONS] COMMAND...", name);
  cli::run({name, synopsis}, [&] {
    const auto arguments = Arguments::parse(words, kOptions, Arguments::Order::options_first);
    if (!arguments.has("-h")) return run_on_hosts(arguments);
    fmt::print("Usage: {}\n{}\n\n{}", synopsis, kAbout, options_help(kOptions));
    return 0;
  });
}

}  // namespace steward::commands
