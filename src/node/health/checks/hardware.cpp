// Processors, memory and network cards.
#include "node/health/hardware.h"

#include <array>

#include "core/config/config_files.h"
#include "node/health/arguments.h"
#include "node/health/program.h"

namespace steward::health {
namespace {

void check_cpuinfo(Call& call) {
  const Arguments arguments(call.words, 0, 3, "SOCKETS CORES THREADS");
  const auto wanted = arguments.numbers(3);
  call.arguments_are_valid();
  const Processors found = Processors::read();
  for (size_t place = 0;
       const auto& [what, count] :
       {std::pair{"sockets", found.sockets}, {"cores", found.cores}, {"threads", found.threads}}) {
    if (const auto number = wanted[place++]; number && number != count)
      throw Failure("{} {}, not {}", count, what, *number);
  }
}

enum class Kind : uint8_t { ram, swap, both };

template <Kind kKind>
uint64_t of_kind(uint64_t ram, uint64_t swap) {
  return (kKind == Kind::swap ? 0 : ram) + (kKind == Kind::ram ? 0 : swap);
}

constexpr std::array<std::string_view, 3> kKindNames{"RAM", "swap", "RAM and swap"};

template <Kind kKind>
void check_total(Call& call) {
  const Arguments arguments(call.words, 2, 3, "MIN MAX [FUDGE]");
  const uint64_t least = arguments[0].empty() ? 0 : read_size(arguments[0]);
  const uint64_t most = arguments[1].empty() ? UINT64_MAX : read_size(arguments[1]);
  const auto percent = read_percent(arguments[2]);
  const uint64_t size = percent || arguments[2].empty() ? 0 : read_size(arguments[2]);
  call.arguments_are_valid();
  const Memory memory = Memory::read();
  const uint64_t total = of_kind<kKind>(memory.ram, memory.swap);
  const uint64_t fudge = percent ? *percent * total / 100 : size;
  const std::string_view what = kKindNames[static_cast<size_t>(kKind)];
  if (total + fudge < least)
    throw Failure("{} of {}, less than {}", format_size(total), what, arguments[0]);
  if (total - std::min(total, fudge) > most)
    throw Failure("{} of {}, more than {}", format_size(total), what, arguments[1]);
}

template <Kind kKind>
void check_free(Call& call) {
  const Arguments arguments(call.words, 1, 1, "MIN");
  const uint64_t least = read_size(arguments[0]);
  call.arguments_are_valid();
  const Memory memory = Memory::read();
  const uint64_t free = of_kind<kKind>(memory.free_ram, memory.free_swap);
  if (free < least)
    throw Failure("{} of {} free, less than {}", format_size(free),
                  kKindNames[static_cast<size_t>(kKind)], arguments[0]);
}

void check_ethernet(Call& call) {
  const Match wanted(Arguments(call.words, 1, 1, "DEVICE")[0]);
  call.arguments_are_valid();
  const std::string list = read_system_file("/proc/net/dev");
  for (const std::string_view line : lines_of(list)) {
    const size_t colon = line.find(':');
    if (colon != std::string_view::npos && wanted(std::string(trim(line.substr(0, colon))))) return;
  }
  throw Failure("there is no device {}", wanted.text());
}

/// From `4: ACTIVE`, or `100 Gb/sec (4X EDR)`.
std::string word_of(const std::string& path, size_t place) {
  const std::string text = read_system_file(path);
  const std::vector<std::string_view> words = split(text, " :\n");
  return place < words.size() ? std::string(words[place]) : "";
}

void check_infiniband(Call& call) {
  const Arguments arguments(call.words, 0, 2, "RATE [DEVICE:PORT]");
  call.arguments_are_valid();
  const std::string cards = "/sys/class/infiniband";
  if (!file_exists(cards)) throw Failure("no InfiniBand driver is loaded");
  if (!file_exists(cards + "_mad/abi_version")) throw Failure("the driver ib_umad is not loaded");
  Strings seen;
  for (const std::string& card : list_directory(cards, 10'000)) {
    for (const std::string& port :
         list_directory(fmt::format("{}/{}/ports", cards, card), 10'000)) {
      const std::string name = fmt::format("{}:{}", card, port);
      if (!arguments[1].empty() && arguments[1] != name) continue;
      const std::string directory = fmt::format("{}/{}/ports/{}/", cards, card, port);
      const std::string state = word_of(directory + "state", 1);
      const bool is_up = state == "ACTIVE" && word_of(directory + "phys_state", 1) == "LinkUp";
      const std::string rate = is_up ? word_of(directory + "rate", 0) : "";
      if (is_up && (arguments[0].empty() || arguments[0] == rate)) return;
      seen.push_back(fmt::format("{} is {}", name, is_up ? "at " + rate : state));
    }
  }
  throw Failure("no port {}is active{}{}{}", arguments[1].empty() ? "" : arguments[1] + ' ',
                arguments[0].empty() ? "" : fmt::format(" at {} Gb/s", arguments[0]),
                seen.empty() ? "" : "; ", join(seen, ", "));
}

void check_mcelog(Call& call) {
  call.arguments_are_valid();
  const Strings command = words_of("MCELOG", "mcelog") + words_of("MCELOG_ARGS", "--client");
  call.allow(program_timeout(), Status::failed);
  const ProgramResult ran = run(command, Keep::output_and_errors);
  if (ran.code == ProgramResult::kNotFound ||
      ran.output.find("Connection refused") != std::string::npos) {
    call.warnings.emplace_back("no mcelog daemon is running, so nothing was checked");
    return;
  }
  const std::vector<std::string_view> lines = split(ran.output, "\n");
  for (size_t i = 0; i + 2 < lines.size(); ++i) {
    const bool are_corrected = lines[i] == "corrected memory errors:";
    if (!are_corrected && lines[i] != "uncorrected memory errors:") continue;
    const uint64_t limit =
        read_number(are_corrected ? environment_or("MCELOG_MAX_CORRECTED_RATE", "9")
                                  : environment_or("MCELOG_MAX_UNCORRECTED_RATE", "0"));
    const std::string_view today = trim(lines[i + 2]);
    const uint64_t count = parse_number(today.substr(0, today.find(' '))).value_or(0);
    if (count > limit)
      throw Failure("{} {}corrected memory errors in a day, more than {}", count,
                    are_corrected ? "" : "un", limit);
  }
}

}  // namespace

extern const Family kHardwareChecks{
    {"check_hw_cpuinfo", check_cpuinfo},
    {"check_hw_eth", check_ethernet},
    {"check_hw_ib", check_infiniband},
    {"check_hw_mcelog", check_mcelog},
    {"check_hw_mem", check_total<Kind::both>},
    {"check_hw_mem_free", check_free<Kind::both>},
    {"check_hw_physmem", check_total<Kind::ram>},
    {"check_hw_physmem_free", check_free<Kind::ram>},
    {"check_hw_swap", check_total<Kind::swap>},
    {"check_hw_swap_free", check_free<Kind::swap>},
};

}  // namespace steward::health
