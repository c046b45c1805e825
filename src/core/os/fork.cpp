#include "core/os/fork.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace steward {

std::string run_in_child(const std::function<std::string()>& work, Milliseconds timeout) {
  // Separates what the child's libraries print from its result.
  constexpr char kSeparator = '\0';
  Pipe pipe = Pipe::open();
  std::fflush(nullptr);
  const pid_t child = checked(fork(), "cannot fork");
  if (child == 0) {
    try {
      close_inherited_files({pipe.writing.get()});
      dup2(pipe.writing.get(), STDERR_FILENO);
      write_all(pipe.writing, kSeparator + work(), "a pipe");
      _exit(0);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "\n%s", error.what());
      _exit(1);
    }
  }
  pipe.writing = Fd();
  std::string output;
  if (!read_to_end(pipe.reading, Clock::now() + timeout, output)) {
    kill(child, SIGKILL);
    throw Error("no answer within {} s", timeout.count() / 1000);
  }
  waitpid(child, nullptr, 0);
  const size_t separator = output.find(kSeparator);
  if (separator != std::string::npos) return output.substr(separator + 1);
  throw Error("{}", trim(output).empty() ? "the child process crashed"
                                         : printable(lines_of(trim(output)).back()));
}

void close_inherited_files(std::initializer_list<int> kept) {
  const int null_device = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (null_device >= 0) dup2(null_device, stream);
  }
  for (const std::string& name : list_directory("/proc/self/fd", SIZE_MAX)) {
    const auto fd = static_cast<int>(parse_number(name).value_or(0));
    if (fd > STDERR_FILENO && !contains(kept, fd)) close(fd);
  }
}

}  // namespace steward
