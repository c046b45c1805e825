#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/base/text.h"

namespace steward::cli {

struct Column {
  std::string name;  ///< In lower case, with underscores.
  bool is_number = false;
  bool is_detail = false;  ///< Only in CSV and JSON, to keep the lines of text short.
};

/// An answer, or one page of it.
struct Table {
  std::vector<Column> columns;
  std::vector<Strings> rows;  ///< An empty number is unknown.
  Strings totals;             ///< A last row, which CSV and JSON leave out.
  Strings notes;
  std::string next;            ///< The cursor for the next page. It is empty on the last page.
  bool shows_failure = false;  ///< The command that prints the table should exit with 1.
  std::map<std::string, std::string> files;  ///< Documents for that command to save, by name.

  /// For stewardd to send the table to the command that prints it.
  std::string serialized() const;
  static Table deserialize(std::string_view text);
};

enum class Format : uint8_t { text, csv, json };

/// Writes the pages of a table one after another. No cell can act as a control sequence in a
/// terminal, or as a formula in a spreadsheet.
class TableWriter {
 public:
  explicit TableWriter(Format format) : format_(format) {}

  std::string page(const Table& table);
  std::string ending() const;

 private:
  std::string as_text(const Table& table);
  std::string as_csv(const Table& table) const;
  std::string as_json(const Table& table) const;

  Format format_;
  size_t pages_ = 0;
  size_t rows_ = 0;
  std::vector<size_t> widths_;
};

/// A table of one page. Its notes go to stderr, unless the format is text.
void print_table(const Table& table, Format format);

}  // namespace steward::cli
