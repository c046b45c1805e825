#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

// Rows in columns of set widths, which can be written before the next row is known.
namespace steward::cli {

struct FixedColumn {
  enum class Fit : uint8_t {
    left,
    right,
    centre,
    cut,  ///< Left too, but what is too long is cut off, where the others grow.
  };

  size_t width = 0;
  Fit fit = Fit::left;
  size_t gap = 1;  ///< Before the next.
};

/// In characters.
size_t width_of(std::string_view text);
std::string_view first_characters(std::string_view text, size_t count);

/// Whatever the text holds, it stays text.
std::string fitted(std::string_view text, FixedColumn slot);

/// A line with no spaces at its end.
std::string row_text(std::span<const FixedColumn> slots, std::span<const std::string_view> cells);
inline std::string row_text(std::span<const FixedColumn> slots,
                            std::initializer_list<std::string_view> cells) {
  return row_text(slots, std::span(cells.begin(), cells.size()));
}

/// Of the terminal, or else $COLUMNS, or else 80.
size_t screen_width();

/// To stdout. Throws if it cannot; so does flush().
void print(std::string_view text);
void flush();

}  // namespace steward::cli
