#include "core/base/csv.h"

#include "core/base/error.h"

namespace steward {
namespace {

class CsvReader {
 public:
  CsvReader(const TextFile& file, char separator)
      : path_(file.path), rest_(file.text), ends_{separator, '\n'} {}

  bool is_at_end() const { return rest_.empty(); }

  Csv::Row next_row() {
    Csv::Row row{line_};
    do {
      row.cells.emplace_back(trim(next_cell()));
    } while (take(ends_[0]));
    if (take('\n')) ++line_;
    return row;
  }

 private:
  bool take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::string_view ends) {
    const std::string_view text = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(text.size());
    return text;
  }

  std::string next_cell() {
    std::string cell;
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    while (take('"')) {
      cell += take_until("\"");
      if (!take('"')) throw Error("{}:{}: a quote is not closed", path_, line_);
      if (rest_.starts_with('"')) cell += '"';
    }
    line_ += static_cast<size_t>(std::ranges::count(cell, '\n'));
    return cell.append(take_until(ends_));
  }

  const std::string& path_;
  std::string_view rest_;
  std::string ends_;
  size_t line_ = 1;
};

/// Looks at single lines, as the quotes of a file make sense only with the right separator.
char separator_in(const TextFile& file, std::string_view heading) {
  for (const std::string_view line : lines_of(file.text)) {
    const std::string plain = lowercase(replaced(line, "\"", ""));
    const auto is_heading = [&](std::string_view cell) { return trim(cell) == heading; };
    for (const char separator : {',', ';', '\t'}) {
      const std::vector<std::string_view> cells = fields_of(plain, separator);
      if (cells.size() > 1 && std::ranges::any_of(cells, is_heading)) return separator;
    }
  }
  return ',';
}

}  // namespace

Csv Csv::parse(const TextFile& file, std::string_view heading) {
  Csv csv{.separator = separator_in(file, heading)};
  CsvReader reader(file, csv.separator);
  while (!contains(csv.headings.cells, heading)) {
    if (reader.is_at_end())
      throw Error("{}:1: no row has the names of the columns, such as '{}'", file.path, heading);
    csv.headings = reader.next_row();
    for (std::string& cell : csv.headings.cells) cell = lowercase(cell);
  }
  while (!reader.is_at_end()) {
    Row row = reader.next_row();
    if (std::ranges::all_of(row.cells, &std::string::empty)) continue;
    row.cells.resize(std::max(row.cells.size(), csv.headings.cells.size()));
    csv.rows.push_back(std::move(row));
  }
  return csv;
}

}  // namespace steward
