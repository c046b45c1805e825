// All Torque commands in one program. The name that it is called by selects the command.
#include <malloc.h>

#include "commands/torque/command.h"

int main(int argc, char** argv) {
  using namespace steward;
  mallopt(M_TOP_PAD, 8 << 20);  // libslurm unpacks a large queue in a million small pieces.
  const Strings words(argv, argv + argc);
  Strings names;
  for (const torque::Command* command : torque::commands()) {
    const std::string& name = names.emplace_back(command->program.name);
    if (argc > 0 && ('/' + words[0]).ends_with('/' + name))
      torque::run(*command, {words.begin() + 1, words.end()});
  }
  for (const torque::Command* command : torque::commands()) {
    if (argc > 1 && words[1] == command->program.name)
      torque::run(*command, {words.begin() + 2, words.end()});
  }
  const bool wants_help = argc == 2 && (words[1] == "--help" || words[1] == "-h");
  std::fprintf(wants_help ? stdout : stderr,
               "Usage: steward-torque COMMAND [ARGUMENT...], or call it through a link named "
               "COMMAND. Commands:\n%s\n",
               join(names, " ").c_str());
  return wants_help ? 0 : 2;
}
