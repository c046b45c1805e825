#include "core/os/fork.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/base/error.h"
#include "core/os/process.h"

namespace steward {

std::string run_in_child(const std::function<std::string()>& work, Milliseconds timeout) {
  // It parts what the child's libraries print from its answer.
  constexpr char kMark = '\0';
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  const Fd reading(ends[0]);
  Fd writing(ends[1]);
  std::fflush(nullptr);
  const pid_t child = checked(fork(), "cannot fork");
  if (child == 0) {
    close_inherited_files({writing.get()});
    dup2(writing.get(), STDERR_FILENO);
    try {
      write_all(writing, kMark + work(), "a pipe");
      _exit(0);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "\n%s", error.what());
      _exit(1);
    }
  }
  writing = Fd();
  std::string said;
  if (!read_to_end(reading, Clock::now() + timeout, said)) {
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

void replace_environment(const Strings& variables) {
  clearenv();
  for (const std::string& variable : variables) {
    const size_t equals = variable.find('=');
    if (equals != std::string::npos)
      setenv(variable.substr(0, equals).c_str(), &variable[equals + 1], 1);
  }
}

}  // namespace steward
