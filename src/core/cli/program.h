#pragma once

#include <functional>
#include <string_view>

#include "core/base/error.h"

// What users' commands have in common: their name before each complaint, and an honest exit status.
namespace steward::cli {

struct Program {
  std::string_view name;
  std::string_view synopsis;
  int usage_status = 2;
  /// Also if a library ends the process, as libslurm does where it finds no slurm.conf.
  int failure_status = 1;
};

/// Ends the process with the status that `body` returns, and waits for no other thread.
[[noreturn]] void run(const Program& program, const std::function<int()>& body);

/// One printable line on stderr.
void write_error(std::string_view message);

template <class... Args>
void print_error(fmt::format_string<Args...> format, Args&&... args) {
  write_error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace steward::cli
