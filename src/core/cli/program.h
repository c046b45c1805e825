#pragma once

#include <functional>
#include <string_view>

#include "core/base/error.h"

// Error messages and exit statuses for users' commands.
namespace steward::cli {

struct Program {
  std::string_view name;
  std::string_view synopsis;
  int usage_status = 2;
  /// Also used if a library calls exit, as libslurm does when it finds no slurm.conf.
  int failure_status = 1;
};

/// Ends the process with the status that `body` returns, and waits for no other thread.
[[noreturn]] void run(const Program& program, const std::function<int()>& body);

/// Writes the program's name and the message to stderr, as one printable line.
void write_error(std::string_view message);

template <class... Args>
void print_error(fmt::format_string<Args...> format, Args&&... args) {
  write_error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace steward::cli
