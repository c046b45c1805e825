#pragma once

#include <optional>

#include "core/base/text.h"

// dispatch starts one step, with an agent on each node, and talks to them over srun's own streams.
// So it opens no port, and costs the controller one step however many commands there are.
namespace steward::torque::dispatch {

/// A line either way. All agents read each order, and it names the one that is meant.
struct Message {
  enum class Kind : char {
    request = 'o',  ///< `text` is the command on that line of the file.
    ready = 'r',    ///< `line` is the node's CPUs, and `text` its name.
    part = 'p',     ///< Output that ends no line.
    line = 'l',     ///< Output that does.
    done = 'd',     ///< `text` is the exit status.
  };
  /// srun keeps lines from different nodes apart only if they are shorter than 1 KiB.
  static constexpr size_t kMaxOutput = 900;

  Kind kind;
  uint64_t node;
  uint64_t line;
  std::string_view text;

  std::string encoded() const;
  /// Nullopt for what is none, such as a task prolog's output.
  static std::optional<Message> decode(std::string_view bytes);
};

/// Cuts what a pipe gives into lines.
class LineReader {
 public:
  explicit LineReader(int stream) : stream_(stream) {}

  /// Waits for more. False at the end.
  bool fill();
  /// Good until the next fill().
  std::optional<std::string_view> next_line();
  /// All that next_line() has left.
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

/// Runs them all, and returns the exit status for dispatch.
int coordinate(const std::string& file, const std::vector<Task>& tasks, uint64_t nodes);

/// Runs what it is told on stdin, until that ends.
int serve();

}  // namespace steward::torque::dispatch
