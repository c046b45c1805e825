#include "core/os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/base/error.h"

namespace steward {
namespace {

constexpr size_t kMaxOutputBytes = size_t{256} << 20;

/// A program may close its streams and still not end.
bool wait_for_exit(pid_t child, Clock::time_point deadline, int& status) {
  while (checked(waitpid(child, &status, WNOHANG), "cannot wait for a child process") == 0) {
    if (Clock::now() >= deadline) return false;
    poll(nullptr, 0, 1);
  }
  return true;
}

}  // namespace

bool read_to_end(const Fd& pipe, Clock::time_point deadline, std::string& output) {
  std::array<char, 16384> block{};
  while (output.size() < kMaxOutputBytes) {
    const auto left = std::chrono::ceil<Milliseconds>(deadline - Clock::now()).count();
    if (left <= 0) return false;
    pollfd readable{pipe.get(), POLLIN, 0};
    if (poll(&readable, 1, static_cast<int>(std::min<int64_t>(left, 60'000))) <= 0) continue;
    const ssize_t count = read(pipe.get(), block.data(), block.size());
    if (count == 0) return true;
    if (count > 0) output.append(block.data(), static_cast<size_t>(count));
  }
  return false;
}

std::vector<char*> to_argv(const Strings& command) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  return argv;
}

int exit_code(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

pid_t spawn(const Strings& command, const SpawnOptions& options) {
  const std::vector<char*> argv = to_argv(command);
  // These copies are above the numbers that they will get, so that none replaces another.
  const int first_closed = STDERR_FILENO + 1 + static_cast<int>(options.more_files.size());
  std::vector<Fd> copies;
  copies.reserve(options.more_files.size());
  for (const Fd* file : options.more_files) {
    copies.emplace_back(
        checked(fcntl(file->get(), F_DUPFD_CLOEXEC, first_closed), "cannot run", command[0]));
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (int number = 0; const Fd* stream : {options.input, options.output, options.errors}) {
    if (stream != nullptr) posix_spawn_file_actions_adddup2(&files, stream->get(), number);
    ++number;
  }
  for (int number = STDERR_FILENO + 1; const Fd& copy : copies)
    posix_spawn_file_actions_adddup2(&files, copy.get(), number++);
  if (options.directory != nullptr) posix_spawn_file_actions_addchdir_np(&files, options.directory);
  if (options.input == nullptr)
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
#if __GLIBC_PREREQ(2, 34)
  // A child that held slurmctld's listening socket would keep it from restarting.
  posix_spawn_file_actions_addclosefrom_np(&files, first_closed);
#endif

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
  if (options.group == ProcessGroup::separate) flags |= POSIX_SPAWN_SETPGROUP;
  if (options.group == ProcessGroup::new_session) flags |= POSIX_SPAWN_SETSID;
  posix_spawnattr_setflags(&attributes, flags);

  std::vector<char*> variables;
  if (options.environment != nullptr) variables = to_argv(*options.environment);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, options.program != nullptr ? options.program : argv[0], &files,
                   &attributes, argv.data(), variables.empty() ? environ : variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw SystemError(error, "cannot run", command[0]);
  return child;
}

Pipe Pipe::open() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::array<Fd, 2> connected_sockets() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket");
  return {Fd(ends[0]), Fd(ends[1])};
}

int wait_for_child(pid_t child) {
  int status = 0;
  checked(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), "cannot wait for a child process");
  return exit_code(status);
}

void exec(const Strings& command, const Strings& environment) {
  std::fflush(nullptr);
  execvpe(command[0].c_str(), to_argv(command).data(), to_argv(environment).data());
  throw SystemError(errno, "cannot run", command[0]);
}

Child::Child(const Strings& command, SpawnOptions options) {
  Pipe pipe = Pipe::open();
  pipe_ = std::move(pipe.reading);
  options.output = options.errors = &pipe.writing;
  pid_ = spawn(command, options);
}

Child::~Child() {
  if (exit_code_) return;
  kill(-pid_, SIGKILL);
  // The wait is limited, because the child may be stuck in the kernel.
  int status = 0;
  for (int tries = 0; tries < 1000 && waitpid(pid_, &status, WNOHANG) == 0; ++tries)
    poll(nullptr, 0, 1);
}

std::optional<int> Child::wait_until(Clock::time_point deadline) {
  int status = 0;
  if (!exit_code_ && read_to_end(pipe_, deadline, output_) && wait_for_exit(pid_, deadline, status))
    exit_code_ = exit_code(status);
  return exit_code_;
}

std::string run_program(const Strings& command, Milliseconds timeout, SpawnOptions options) {
  Child child(command, std::move(options));
  const auto status = child.wait_until(Clock::now() + timeout);
  if (!status) throw Error("{} did not finish within {} ms", command[0], timeout.count());
  if (*status != 0) {
    throw Error("{} failed with status {}: {}", command[0], *status,
                join(split(trim(truncate(child.output(), 1000)), "\n"), " "));
  }
  return child.output();
}

}  // namespace steward
