#include "commands/ssh/ssh.h"

#include <getopt.h>

#include <array>
#include <cmath>
#include <fstream>
#include <sstream>

#include "commands/ssh/fan_out.h"
#include "core/base/error.h"
#include "core/base/text_file.h"
#include "core/os/process.h"
#include "node/health/match.h"
#include "slurm/client/nodes.h"

namespace steward::commands {
namespace {

constexpr std::string_view kUsage = R"(Usage: {} [OPTIONS] COMMAND...
Runs a command on many hosts through ssh, and prints each host's result as it ends.

  -w, --nodelist HOSTS       Such as n[01-16],gpu3; also -n. Lists and files add up
  -f, --nodefile FILE        Hosts, one on each line
  -r, --regexp REGEX         Only the hosts that begin with a match
  -p, --max-threads N        Connections at once [10]
  -c, --connect-timeout S    [10]
  -t, --command-timeout S    From the start of ssh [none]
  -s, --status               Say every second whom it is waiting for
)";

struct UsageError : Error {
  using Error::Error;
};

struct Options {
  remote::Plan plan;
  std::string regex;
  bool shows_status = false;
  bool wants_help = false;
};

Strings hosts_in_file(const std::string& path) {
  // It may well be a pipe.
  const std::ifstream stream(path);
  if (!stream) throw Error("cannot open {}: {}", path, errno_text(errno));
  const TextFile file = TextFile::decode(path, (std::ostringstream() << stream.rdbuf()).str());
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

double positive(int letter, const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !std::isfinite(number) || number <= 0 || number >= 1e9)
    throw UsageError("-{:c} takes a number above 0, not {}", letter, excerpt(text));
  return number;
}

/// With getopt, as parallel-ssh-cmd has it, so that an option may be cut short.
Options read_options(const Strings& arguments) {
  constexpr std::array<option, 9> kLong{{{"nodelist", required_argument, nullptr, 'n'},
                                         {"nodefile", required_argument, nullptr, 'f'},
                                         {"regexp", required_argument, nullptr, 'r'},
                                         {"max-threads", required_argument, nullptr, 'p'},
                                         {"connect-timeout", required_argument, nullptr, 'c'},
                                         {"command-timeout", required_argument, nullptr, 't'},
                                         {"status", no_argument, nullptr, 's'},
                                         {"help", no_argument, nullptr, 'h'}}};
  Options options;
  remote::Plan& plan = options.plan;
  const std::vector<char*> words = to_argv(arguments);
  for (int letter = 0; (letter = getopt_long(static_cast<int>(arguments.size()), words.data(),
                                             "+w:n:f:r:p:c:t:sh", kLong.data(), nullptr)) >= 0;) {
    const std::string value = optarg == nullptr ? "" : optarg + (*optarg == '=' ? 1 : 0);
    switch (letter) {
      case 'w':
      case 'n':
        std::ranges::move(slurm::expand_hosts(value), std::back_inserter(plan.hosts));
        break;
      case 'f': std::ranges::move(hosts_in_file(value), std::back_inserter(plan.hosts)); break;
      case 'r': options.regex = value; break;
      case 'p': plan.at_once = static_cast<size_t>(std::ceil(positive(letter, value))); break;
      case 'c':
        plan.connect_seconds = static_cast<unsigned>(std::ceil(positive(letter, value)));
        break;
      case 't':
        plan.timeout = Milliseconds(static_cast<int64_t>(positive(letter, value) * 1000));
        break;
      case 's': options.shows_status = true; break;
      case 'h': options.wants_help = true; break;
      default: throw UsageError("--help lists the options");
    }
  }
  plan.command = join(Strings(arguments.begin() + optind, arguments.end()), " ");
  return options;
}

/// Python's `\d`, which those who come from parallel-ssh-cmd will write, is not in POSIX.
health::Match host_filter(std::string regex) {
  for (size_t at = 0; (at = regex.find("\\d", at)) != std::string::npos;)
    regex.replace(at, 2, "[0-9]");
  try {
    return health::Match(regex.empty() ? "*" : fmt::format("/^({})/", regex));
  } catch (const Error& error) {
    throw UsageError("{}", error.what());
  }
}

void print(const remote::Reply& reply, size_t done, size_t total) {
  const std::string prefix = fmt::format("{:>8}  {:<10}{:>5}  ", fmt::format("{}/{}", done, total),
                                         reply.host, reply.status);
  for (const std::string_view line : lines_of(trim(reply.output)))
    fmt::print("{}{}\n", prefix, printable_with_colour(line));
  std::fflush(stdout);
  for (const std::string_view line : split(trim(reply.errors), "\r\n"))
    fmt::print(stderr, "{}{}\n", prefix, printable_with_colour(line));
}

void print(const std::vector<remote::Waiting>& waiting) {
  constexpr size_t kWidth = 120;
  Strings items;
  for (const auto& [host, is_connected, time] : waiting)
    items.push_back(fmt::format("{}[{}:{}s]", host, is_connected ? 'R' : 'C', time.count()));
  const std::string line = fmt::format("# waiting on {}: {}", waiting.size(), join(items, ", "));
  fmt::print("{}\n", line.size() > kWidth ? line.substr(0, kWidth - 2) + ".." : line);
  std::fflush(stdout);
}

int run(Options options) {
  remote::Plan& plan = options.plan;
  if (trim(plan.command).empty()) throw UsageError("no command is given");
  std::erase_if(plan.hosts, std::not_fn(host_filter(options.regex)));
  if (plan.hosts.empty()) throw Error("there are no hosts; name some with -w or -f");
  size_t done = 0;
  bool has_any_failed = false;
  const auto on_reply = [&](const remote::Reply& reply) {
    print(reply, ++done, plan.hosts.size());
    has_any_failed |= reply.status != 0;
  };
  remote::fan_out(plan, on_reply, [&](const std::vector<remote::Waiting>& waiting) {
    if (options.shows_status) print(waiting);
  });
  return has_any_failed ? 1 : 0;
}

}  // namespace

int ssh(const std::string& name, Strings arguments) {
  arguments.insert(arguments.begin(), name);
  try {
    Options options = read_options(arguments);
    if (!options.wants_help) return run(std::move(options));
    fmt::print(kUsage, name);
    return 0;
  } catch (const Error& error) {
    fmt::print(stderr, "{}: {}\n", name, error.what());
    return dynamic_cast<const UsageError*>(&error) == nullptr ? 1 : 2;
  }
}

}  // namespace steward::commands
