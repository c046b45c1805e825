#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace steward {

/// A file that a person wrote: UTF-8 without a byte-order mark, with "\n" at the end of each line.
struct TextFile {
  std::string path;
  std::string text;

  /// Removes byte-order marks and the CR of CRLF. Throws, with the line, for another encoding,
  /// other line ends, or an invisible mistake. Text after a `#` may have any encoding.
  static TextFile decode(std::string path, std::string_view bytes);
  /// The same, but a line may hold any byte except NUL, as a file name or a pattern in a script
  /// may.
  static TextFile decode_for_shell(std::string path, std::string_view bytes);
};

inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

/// Describes a no-break space, a zero-width space or a byte that is not UTF-8, or is empty if there
/// is none. Such text looks correct in an editor, but would silently change a name or a value.
std::string_view invisible_mistake_in(std::string_view text);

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
