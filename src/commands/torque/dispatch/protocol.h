#pragma once

#include <optional>

#include "core/base/text.h"

// dispatch starts one step, with an agent on each node, and talks to them over srun's own streams.
// So it opens no port, and costs the controller one step however many commands there are.
namespace steward::torque::dispatch {

/// One line in either direction. All agents receive each request, and only the agent on `node` runs
/// it.
struct Message {
  enum class Kind : char {
    request = 'o',  ///< `text` is the command on that line of the file.
    ready = 'r',    ///< `line` is the node's CPUs, and `text` its name.
    part = 'p',     ///< Output without a line end.
    line = 'l',     ///< Output with a line end.
    done = 'd',     ///< `text` is the exit status.
  };
  /// srun keeps lines from different nodes apart only if they are shorter than 1 KiB.
  static constexpr size_t kMaxOutput = 900;

  Kind kind;
  uint64_t node;
  uint64_t line;
  std::string_view text;

  std::string encoded() const;
  /// Nullopt for other text, such as a task prolog's output.
  static std::optional<Message> decode(std::string_view bytes);
};

/// Splits the data from a pipe into lines.
class LineReader {
 public:
  explicit LineReader(int stream) : stream_(stream) {}

  /// Waits for more data. Returns false at the end of the input.
  bool fill();
  /// The result is valid until the next fill().
  std::optional<std::string_view> next_line();
  /// The buffered text after the last complete line.
  std::string_view take_rest();

 private:
  int stream_;
  std::string buffer_;
  size_t taken_ = 0;
};

struct Task {
  uint64_t line;
  std::string command;
};

/// Runs all tasks, and returns the exit status for dispatch.
int coordinate(const std::string& file, const std::vector<Task>& tasks, uint64_t nodes);

/// Runs the commands that arrive on stdin, until stdin is closed.
int serve();

}  // namespace steward::torque::dispatch
