#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace steward {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);

/// The non-empty pieces between any of the separators, as Slurm reads its own lists.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// Unlike split, this keeps empty fields.
std::vector<std::string_view> fields_of(std::string_view text, char separator);

/// Keeps empty lines. A final newline does not start another line.
std::vector<std::string_view> lines_of(std::string_view text);

std::string replaced(std::string_view text, std::string_view from, std::string_view to);

std::string lowercase(std::string_view text);

/// A whole decimal number and nothing else.
std::optional<uint64_t> parse_number(std::string_view text);

/// The length of the valid UTF-8 character that starts `text`, or 0.
size_t utf8_length(std::string_view text);

/// At most `limit` bytes, without cutting a character in two.
std::string_view truncate(std::string_view text, size_t limit);

/// Text that is safe on one line of a log or terminal: controls and invalid UTF-8 become \xNN.
std::string printable(std::string_view text);

/// Like printable, but keeps tabs and colours.
std::string printable_with_colour(std::string_view text);

/// What follows the last slash.
inline std::string_view name_in(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// `1 core`, `8 cores`.
std::string counted(uint64_t count, std::string_view noun);

/// The start of some text from a file, printable and in quotes, for an error message.
std::string excerpt(std::string_view text);

/// How many characters must be inserted, removed or replaced to turn one text into the other.
size_t edit_distance(std::string_view from, std::string_view to);

/// The candidate that is closest to a misspelled word, if any is close.
std::optional<std::string_view> nearest(std::string_view word,
                                        const std::vector<std::string_view>& candidates);

template <class Range>
std::string join(const Range& items, std::string_view separator) {
  std::string text;
  for (bool first = true; const auto& item : items) {
    if (!std::exchange(first, false)) text += separator;
    text += item;
  }
  return text;
}

template <class Range, class Item>
bool contains(const Range& items, const Item& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

}  // namespace steward
