#include "commands/torque/dispatch/protocol.h"

#include <unistd.h>

#include <array>

#include "core/base/error.h"

namespace steward::torque::dispatch {
namespace {

constexpr char kMark = '\x1e';

}  // namespace

std::string Message::encoded() const {
  return fmt::format("{}{}{} {} {}\n", kMark, static_cast<char>(kind), node, line, text);
}

std::optional<Message> Message::decode(std::string_view bytes) {
  const size_t first = bytes.find(' ');
  const size_t second = bytes.find(' ', first + 1);
  if (!bytes.starts_with(kMark) || second == std::string_view::npos || first < 2)
    return std::nullopt;
  const auto node = parse_number(bytes.substr(2, first - 2));
  const auto line = parse_number(bytes.substr(first + 1, second - first - 1));
  if (!node || !line) return std::nullopt;
  return Message{static_cast<Kind>(bytes[1]), *node, *line, bytes.substr(second + 1)};
}

bool LineReader::fill() {
  buffer_.erase(0, std::exchange(taken_, 0));
  std::array<char, 32768> block{};
  const auto count =
      checked(TEMP_FAILURE_RETRY(read(stream_, block.data(), block.size())), "cannot read a pipe");
  buffer_.append(block.data(), count);
  return count > 0;
}

std::optional<std::string_view> LineReader::next_line() {
  const size_t end = buffer_.find('\n', taken_);
  if (end == std::string::npos) return std::nullopt;
  const size_t start = std::exchange(taken_, end + 1);
  return std::string_view(buffer_).substr(start, end - start);
}

std::string_view LineReader::take_rest() {
  return std::string_view(buffer_).substr(std::exchange(taken_, buffer_.size()));
}

}  // namespace steward::torque::dispatch
