#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace steward {

/// A file that a person wrote, with the traces of their editor gone: UTF-8 without a byte-order
/// mark, and "\n" at the end of lines.
struct TextFile {
  std::string path;
  std::string text;

  /// Throws if the bytes are not text.
  static TextFile decode(std::string path, std::string_view bytes);
  /// The same, but a no-break space or a carriage return inside a line stays, as it may be in a
  /// file's name or a pattern.
  static TextFile decode_for_shell(std::string path, std::string_view bytes);
};

/// One `name = value` line of a list file.
struct ListEntry {
  std::string name;
  std::string value;
  std::string place;  ///< "file:line", for messages.
};

/// Reads `name = value` lines, skipping blank lines and `#` comments. `example` shows a good line
/// in the error for a bad one.
std::vector<ListEntry> parse_list(const TextFile& file, std::string_view example);

}  // namespace steward
