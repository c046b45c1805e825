#include "commands/torque/submit/call.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/base/shell_words.h"
#include "core/os/process.h"

namespace steward::torque {

std::string Call::line() const {
  std::string text;
  for (const auto& [name, value] : variables)
    text += fmt::format("{}={} ", name, shell_quoted(value));
  return text + shell_line(words);
}

Strings Call::environment() const {
  Strings all = own_environment();
  std::erase_if(all, [&](const std::string& entry) {
    const std::string name = entry.substr(0, entry.find('='));
    // If a job submits another job, its own node file would name the wrong nodes.
    return name == "PBS_NODEFILE" || variables.contains(name);
  });
  for (const auto& [name, value] : variables) all.push_back(fmt::format("{}={}", name, value));
  return all;
}

Call::Result Call::run() const {
  // Unlike a pipe, a memory file cannot fill up before the command reads it.
  const Fd script(checked(memfd_create("script", MFD_CLOEXEC), "cannot pass the script to sbatch"));
  write_all(script, input.value_or(""), "the script");
  checked(lseek(script.get(), 0, SEEK_SET), "cannot pass the script to sbatch");
  const Strings child_environment = environment();
  Pipe output = Pipe::open();
  const pid_t child = spawn(words, {.input = &script,
                                    .output = &output.writing,
                                    .environment = &child_environment,
                                    .group = ProcessGroup::inherited});
  output.writing = Fd();
  std::string text = read_stream(output.reading.get(), words[0], size_t{1} << 20);
  return {wait_for_child(child), std::move(text)};
}

void Call::replace_process() const { exec(words, environment()); }

}  // namespace steward::torque
