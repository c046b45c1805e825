#pragma once

#include "core/base/text.h"
#include "core/base/text_file.h"

namespace steward {

/// A table as a spreadsheet saves it: RFC 4180, with commas, semicolons or tabs between the cells.
struct Csv {
  struct Row {
    size_t line;
    Strings cells;  ///< Without the spaces around them.
  };
  char separator = ',';
  Row headings;           ///< In lower case.
  std::vector<Row> rows;  ///< Without the empty ones. Each has at least one cell for each heading.

  /// The headings are the first row that has the cell `heading`. Rows above it, such as a title,
  /// are skipped. Throws if there is no such row, or a quote is not closed.
  static Csv parse(const TextFile& file, std::string_view heading);
};

}  // namespace steward
