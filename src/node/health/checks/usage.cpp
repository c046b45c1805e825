// Processes that use too much.
#include <sys/resource.h>

#include "node/health/arguments.h"
#include "node/health/hardware.h"
#include "node/health/processes.h"

namespace steward::health {
namespace {

constexpr std::string_view kOptions = "0AKae:fklm:r:su:";

/// Describes a process's usage if that reaches the limit; empty otherwise.
using Excess = std::function<std::string(const Process::State&)>;

std::string take_actions(Process& process, const Arguments& arguments, Call& call) {
  if (arguments.has('e')) call.act(arguments.value('e'));
  if (!call.may_act) return "";
  std::string done;
  if (arguments.has('k')) {
    if (process.kill()) done = "; killed";
  } else if (arguments.has('r')) {
    const int nice = static_cast<int>(std::strtol(arguments.value('r').c_str(), nullptr, 10));
    if (setpriority(PRIO_PROCESS, process.pid(), nice) == 0) done = "; reniced";
  }
  if (Process parent(process.state().parent);
      arguments.has('K') && parent.pid() > 1 && parent.uid() == process.uid() && parent.kill())
    done += "; its parent killed";
  return done;
}

void check_each(Call& call, const Arguments& arguments, const Excess& excess_of) {
  const Match command(arguments.value('m', "*"));
  const OwnerMatch owner(arguments.value('u'));
  call.arguments_are_valid();
  const uid_t last_system = last_system_uid();
  Strings offenders;
  for (Process& process : processes()) {
    if (!arguments.has('A') && process.uid() <= last_system) continue;
    const std::string excess = excess_of(process.state());
    if (excess.empty() || !process.matches(command, arguments.has('f')) || !owner(process))
      continue;
    offenders.push_back(
        fmt::format("{} has {}, and the limit is {}", process.description(), excess, arguments[0]));
    offenders.back() += take_actions(process, arguments, call);
    if (!arguments.has('a')) break;
  }
  if (offenders.empty()) return;
  call.fail_unless(
      arguments.has('0'),
      offenders.front() +
          (offenders.size() == 1 ? "" : fmt::format("; {} more", offenders.size() - 1)));
}

/// Uses the average over the process's lifetime, as ps does.
void check_cpu(Call& call) {
  const Arguments arguments(call.words, kOptions);
  const auto limit = static_cast<double>(arguments[0].ends_with('%') ? *read_percent(arguments[0])
                                                                     : read_number(arguments[0]));
  check_each(call, arguments, [limit, now = seconds_since_boot()](const Process::State& state) {
    const double percent = 100 * state.cpu_seconds / std::max(now - state.started, 1.0);
    return percent < limit ? "" : fmt::format("{:.0f}% of a CPU", percent);
  });
}

void check_size(Call& call) {
  const Arguments arguments(call.words, kOptions);
  check_each(call, arguments, [limit = read_size(arguments[0])](const Process::State& state) {
    return state.size < limit ? "" : format_size(state.size) + " of virtual memory";
  });
}

void check_resident(Call& call) {
  const Arguments arguments(call.words, kOptions);
  const auto percent = read_percent(arguments[0]);
  const uint64_t limit = percent ? Memory::read().ram * *percent / 100 : read_size(arguments[0]);
  check_each(call, arguments, [limit](const Process::State& state) {
    return state.resident < limit ? "" : format_size(state.resident) + " of RAM";
  });
}

/// From `5430`, `90m` or `90m30s`.
void check_time(Call& call) {
  const Arguments arguments(call.words, kOptions);
  std::string text = lowercase(arguments[0]);
  if (text.ends_with('s')) text.pop_back();
  const size_t m = text.find('m');
  const uint64_t minutes = m == std::string::npos ? 0 : read_number(text.substr(0, m));
  const uint64_t seconds = text.ends_with('m') ? 0 : read_number(text.substr(m + 1));
  check_each(call, arguments,
             [limit = static_cast<double>(minutes * 60 + seconds)](const Process::State& state) {
               return state.cpu_seconds < limit
                          ? ""
                          : fmt::format("{:.0f} s of CPU time", state.cpu_seconds);
             });
}

void check_load(Call& call) {
  const Arguments arguments(call.words, 1, 3, "LIMIT [LIMIT [LIMIT]]");
  const auto limits = arguments.numbers(3);
  call.arguments_are_valid();
  const std::string text = read_system_file("/proc/loadavg");
  const std::vector<std::string_view> loads = split(text, " ");
  for (size_t place = 0; const int minutes : {1, 5, 15}) {
    const auto limit = limits[place];
    const std::string_view load = loads.at(place++);
    if (limit && parse_number(load.substr(0, load.find('.'))) >= limit)
      throw Failure("the load over {} min is {}, and the limit is {}", minutes, load, *limit);
  }
}

void check_kswapd(Call& call) {
  const Arguments arguments(call.words, 2, 8, "SECONDS RATIO [ACTION...]");
  const uint64_t limit = read_number(arguments[0]);
  const uint64_t ratio = read_number(arguments[1]);
  call.arguments_are_valid();
  std::vector<uint64_t> times;
  for (Process& process : processes()) {
    if (process.uid() == 0 && process.state().name.starts_with("kswapd"))
      times.push_back(static_cast<uint64_t>(process.state().cpu_seconds));
  }
  if (times.size() < 2) return;
  const auto [least, most] = std::ranges::minmax(times);
  if (most <= limit && (least == 0 ? most <= limit / 2 : most / least <= ratio)) return;
  if (arguments[2] != "ignore")
    call.fail_unless(
        !arguments[2].empty() && !contains(call.words, "die"),
        fmt::format("the kswapd threads have from {} to {} s of CPU time", least, most));
}

}  // namespace

extern const Family kUsageChecks{
    {"check_ps_cpu", check_cpu},          {"check_ps_kswapd", check_kswapd},
    {"check_ps_loadavg", check_load},     {"check_ps_mem", check_size},
    {"check_ps_physmem", check_resident}, {"check_ps_time", check_time},
};

}  // namespace steward::health
