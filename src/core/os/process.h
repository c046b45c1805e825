#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <vector>

#include "core/base/duration.h"
#include "core/base/error.h"
#include "core/os/environment.h"
#include "core/os/file.h"

namespace steward {

enum class ProcessGroup : uint8_t { separate, inherited, new_session };

/// By default a child reads nothing, and has its parent's output, environment and directory.
struct SpawnOptions {
  const Fd* input = nullptr;
  const Fd* output = nullptr;
  const Fd* errors = nullptr;
  const Strings* environment = nullptr;
  const char* directory = nullptr;
  ProcessGroup group = ProcessGroup::separate;
  const char* program = nullptr;      ///< The file to run, if it is not the command's first word.
  std::vector<const Fd*> more_files;  ///< The child's descriptors from 3 on.
};

/// Starts a program, found on PATH, with no shell. It has default signal handling.
pid_t spawn(const Strings& command, const SpawnOptions& options);

/// Sends stdout and stderr to `output`.
inline pid_t spawn(const Strings& command, const Fd& output) {
  return spawn(command, {.output = &output, .errors = &output});
}

/// Runs a program and collects its stdout and stderr. If the program is still running, the
/// destructor kills it and its children.
class Child {
 public:
  explicit Child(const Strings& command, SpawnOptions options = {});
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// The exit code, or nullopt if the program is still running at the deadline.
  std::optional<int> wait_until(Clock::time_point deadline);
  const std::string& output() const { return output_; }

 private:
  Fd pipe_;
  pid_t pid_;
  std::string output_;
  std::optional<int> exit_code_;
};

struct Pipe {
  Fd reading;
  Fd writing;

  static Pipe open();
};

/// Like a pipe, but for both directions.
std::array<Fd, 2> connected_sockets();

/// Waits without a timeout, and returns the exit code.
int wait_for_child(pid_t child);

/// Replaces this process with a program, or throws.
[[noreturn]] void exec(const Strings& command, const Strings& environment);

/// Returns false if the deadline, or a limit of 256 MiB, came first.
bool read_to_end(const Fd& pipe, Clock::time_point deadline, std::string& output);

/// Runs a program and returns its output. Throws, quoting the output, if the program fails. After
/// the timeout, the program and its children are killed.
std::string run_program(const Strings& command, Milliseconds timeout, SpawnOptions options = {});

/// The null-terminated array that exec takes. It points into `command`.
std::vector<char*> to_argv(const Strings& command);

/// A wait status as a shell reports it: the exit code, or 128 plus the signal.
int exit_code(int wait_status);

}  // namespace steward
