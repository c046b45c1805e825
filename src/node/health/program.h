#pragma once

#include "core/os/file.h"
#include "node/health/check.h"

namespace steward::health {

/// The most that a check may read from a program.
inline constexpr size_t kMaxOutput = size_t{64} << 20;

struct ProgramResult {
  static constexpr int kNotFound = 127;

  int code = 0;
  std::string output;
  bool is_missing = false;  ///< The program itself does not exist.
};

/// Appends a child's output until the child exits, and returns its exit code. Returns nullopt as
/// soon as `end_mark` arrives. Kills the child and throws if the output is over the limit.
std::optional<int> read_output(pid_t child, const Fd& pipe, std::string& output,
                               std::string_view end_mark = {});

enum class Keep : uint8_t { nothing, output, output_and_errors };

/// Runs a program within the check's process group and deadline. Returns when the program exits,
/// even if the program leaves children running.
ProgramResult run(const Strings& command, Keep keep);

/// Runs a program that supplies a check's data, with TIMEOUT as its timeout. If the program is not
/// installed, the check's result is unknown.
ProgramResult run_tool(Call& call, const Strings& command, Keep keep);

/// The words of a variable, as the shell would split them.
Strings words_of(const char* variable, std::string_view fallback);
Strings operator+(Strings first, const Strings& second);

/// `: ` and the last line of some output, for a message; or nothing.
std::string last_line_suffix(std::string_view output);

}  // namespace steward::health
