#include "core/os/fork.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace steward {

std::string run_in_child(const std::function<std::string()>& work, Milliseconds timeout) {
  // It parts what the child's libraries print from its answer.
  constexpr char kMark = '\0';
  Pipe pipe = Pipe::open();
  std::fflush(nullptr);
  const pid_t child = checked(fork(), "cannot fork");
  if (child == 0) {
    close_inherited_files({pipe.writing.get()});
    dup2(pipe.writing.get(), STDERR_FILENO);
    try {
      write_all(pipe.writing, kMark + work(), "a pipe");
      _exit(0);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "\n%s", error.what());
      _exit(1);
    }
  }
  pipe.writing = Fd();
  std::string said;
  if (!read_to_end(pipe.reading, Clock::now() + timeout, said)) {
    kill(child, SIGKILL);
    throw Error("no answer within {} s", timeout.count() / 1000);
  }
  waitpid(child, nullptr, 0);
  const size_t mark = said.find(kMark);
  if (mark != std::string::npos) return said.substr(mark + 1);
  throw Error("{}",
              trim(said).empty() ? "its process crashed" : printable(lines_of(trim(said)).back()));
}

void close_inherited_files(std::initializer_list<int> kept) {
  const int nowhere = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (nowhere >= 0) dup2(nowhere, stream);
  }
  for (const std::string& name : list_directory("/proc/self/fd", SIZE_MAX)) {
    const auto fd = static_cast<int>(parse_number(name).value_or(0));
    if (fd > STDERR_FILENO && !contains(kept, fd)) close(fd);
  }
}

}  // namespace steward
