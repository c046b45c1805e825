#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/text.h"

namespace steward::cli {

struct Column {
  std::string name;  ///< In lower case, with underscores.
  bool is_number = false;
  bool is_detail = false;  ///< Left out for people, to keep lines short.
};

/// An answer, or one page of it.
struct Table {
  std::vector<Column> columns;
  std::vector<Strings> rows;  ///< An empty number is unknown.
  Strings totals;             ///< A last row, for people only.
  Strings notes;
  std::string next;  ///< What to ask with for the next page; empty on the last.

  /// To pass it between programs.
  std::string serialized() const;
  static Table deserialize(std::string_view text);
};

enum class Format : uint8_t { text, csv, json };

/// Writes the pages of a table one after another. Whatever a cell holds stays text, in a terminal
/// and in a spreadsheet.
class TableWriter {
 public:
  explicit TableWriter(Format format) : format_(format) {}

  std::string page(const Table& table);
  std::string ending() const;
  size_t rows_written() const { return rows_; }

 private:
  std::string as_text(const Table& table);
  std::string as_csv(const Table& table) const;
  std::string as_json(const Table& table) const;

  Format format_;
  size_t pages_ = 0;
  size_t rows_ = 0;
  std::vector<size_t> widths_;
};

}  // namespace steward::cli
