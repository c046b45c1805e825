#include "node/health/program.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/config/config_files.h"
#include "core/os/process.h"

namespace steward::health {

std::optional<int> read_output(pid_t child, const Fd& pipe, std::string& output,
                               std::string_view end_mark) {
  std::array<char, 16384> block{};
  int status = 0;
  // A process that the child started may keep the pipe open after the child has ended.
  for (bool has_ended = false;;) {
    pollfd readable{pipe.get(), POLLIN, 0};
    const bool is_readable = poll(&readable, 1, has_ended ? 0 : 20) > 0;
    const ssize_t count = is_readable ? read(pipe.get(), block.data(), block.size()) : 0;
    if (count <= 0 && has_ended) return exit_code(status);
    if (count <= 0) has_ended = waitpid(child, &status, is_readable ? 0 : WNOHANG) == child;
    const size_t from = output.size() - std::min(output.size(), end_mark.size());
    output.append(block.data(), static_cast<size_t>(std::max<ssize_t>(count, 0)));
    if (!end_mark.empty() && output.find(end_mark, from) != std::string::npos) return std::nullopt;
    if (output.size() <= kMaxOutput) continue;
    if (!has_ended && kill(child, SIGKILL) == 0) waitpid(child, nullptr, 0);
    throw Error("the output is over the limit of {} MiB", kMaxOutput >> 20);
  }
}

ProgramResult run(const Strings& command, Keep keep) {
  auto [reading, writing] = Pipe::open();
  const Fd dev_null = open_file("/dev/null", O_WRONLY);
  const SpawnOptions options{.output = keep == Keep::nothing ? &dev_null : &writing,
                             .errors = keep == Keep::output_and_errors ? &writing : &dev_null,
                             .group = ProcessGroup::inherited};
  ProgramResult ran;
  pid_t child = 0;
  try {
    child = spawn(command, options);
  } catch (const SystemError& error) {
    // Retry through bash, which runs a file without #! as a script and has an exit code for each
    // other cause.
    if (error.code == EAGAIN || error.code == ENOMEM) throw;
    ran.is_missing = error.code == ENOENT;
    child = spawn(Strings{"/bin/bash", "--norc", "-c", R"(exec "$@")", "bash"} + command, options);
  }
  writing = Fd();
  ran.code = read_output(child, reading, ran.output).value_or(0);
  return ran;
}

ProgramResult run_tool(Call& call, const Strings& command, Keep keep) {
  call.allow(program_timeout(), Status::failed);
  ProgramResult ran = run(command, keep);
  if (ran.code == ProgramResult::kNotFound) throw Error("{} is not installed", command[0]);
  return ran;
}

Strings words_of(const char* variable, std::string_view fallback) {
  std::string text = environment_or(variable, "");
  if (trim(text).empty()) text = fallback;
  const std::vector<std::string_view> words = split(text, " \t\n");
  return {words.begin(), words.end()};
}

Strings operator+(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string last_line_suffix(std::string_view output) {
  output = trim(output);
  output.remove_prefix(output.rfind('\n') + 1);
  return output.empty() ? "" : ": " + std::string(truncate(output, 200));
}

}  // namespace steward::health
