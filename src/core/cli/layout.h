#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

// Fixed-width columns, so that a row can be written before the next is known.
namespace steward::cli {

struct FixedColumn {
  enum class Fit : uint8_t {
    left,
    right,
    centre,
    cut,  ///< Like left, but long text is truncated. The other kinds of column grow.
  };

  size_t width = 0;
  Fit fit = Fit::left;
  size_t gap = 1;  ///< Spaces before the next column.
};

/// Counts characters, not bytes.
size_t width_of(std::string_view text);
std::string_view first_characters(std::string_view text, size_t count);

/// Pads the text, and escapes its control characters.
std::string fitted(std::string_view text, FixedColumn column);

/// A line with no spaces at its end.
std::string row_text(std::span<const FixedColumn> columns, std::span<const std::string_view> cells);
inline std::string row_text(std::span<const FixedColumn> columns,
                            std::initializer_list<std::string_view> cells) {
  return row_text(columns, std::span(cells.begin(), cells.size()));
}

/// The terminal's width, or else $COLUMNS, or else 80.
size_t screen_width();

/// These two write to stdout, and throw on failure.
void print(std::string_view text);
void flush();

}  // namespace steward::cli
