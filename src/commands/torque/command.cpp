#include "commands/torque/command.h"

#include <array>

#include "slurm/api/installation.h"

namespace steward::torque {

extern const Command kDispatch, kGnodes, kJe, kJs, kMj, kNodes, kPbsnodes, kQalter, kQdel, kQhold,
    kQrerun, kQrls, kQstat, kQsub, kQwait, kQx;

std::span<const Command* const> commands() {
  static constexpr std::array kAll{&kDispatch, &kGnodes, &kJe,    &kJs,    &kMj,     &kNodes,
                                   &kPbsnodes, &kQalter, &kQdel,  &kQhold, &kQrerun, &kQrls,
                                   &kQstat,    &kQsub,   &kQwait, &kQx};
  return kAll;
}

void run(const Command& command, const Strings& words) {
  cli::run(command.program, [&] {
    std::vector<Option> options(command.options.begin(), command.options.end());
    const bool uses_h = std::ranges::any_of(
        options, [](const Option& option) { return contains(split(option.spellings, " "), "-h"); });
    options.push_back({uses_h ? "--help" : "--help -h", "", "Print this help"});
    options.push_back({"--man"});
    options.push_back({"--version"});
    // getopt reserves the question mark for errors.
    const Arguments arguments = Arguments::parse(words == Strings{"-?"} ? Strings{"--help"} : words,
                                                 options, command.order);
    if (arguments.has("--version")) {
      cli::print(fmt::format("Version: Steward, for Slurm {}\n", slurm::built_for().name()));
      return 0;
    }
    if (!arguments.has("--help") && !arguments.has("--man")) return command.run(arguments);
    cli::print(fmt::format("Usage: {}\n\n{}\n\n{}", command.program.synopsis, trim(command.about),
                           options_help(options)));
    return 0;
  });
}

}  // namespace steward::torque
