#pragma once

#include "node/health/check.h"

namespace steward::health {

/// The most that a check may read from a program.
inline constexpr size_t kMostOutput = size_t{64} << 20;

struct Ran {
  static constexpr int kNotFound = 127;

  int code = 0;
  std::string output;
  bool is_missing = false;  ///< The program itself does not exist.
};

enum class Keep : uint8_t { nothing, output, output_and_errors };

/// Runs a program within the check's own process group and deadline. It is done when the program
/// is, whatever that has left running.
Ran run(const Strings& command, Keep keep);

/// For a program that a check needs for its data: it gets TIMEOUT, and if it is not installed the
/// check is unknown.
Ran run_tool(Call& call, const Strings& command, Keep keep);

/// The words of a variable, as the shell would split them.
Strings words_of(const char* variable, std::string_view fallback);
Strings operator+(Strings first, const Strings& second);

/// `: ` and the last line of some output, for a message; or nothing.
std::string last_words(std::string_view output);

}  // namespace steward::health
