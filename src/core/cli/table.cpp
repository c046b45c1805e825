#include "core/cli/table.h"

#include <cctype>

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/json_writer.h"
#include "core/cli/layout.h"

namespace steward::cli {
namespace {

std::string heading_of(const Column& column) {
  std::string heading = column.name;
  for (char& each : heading) each = each == '_' ? ' ' : static_cast<char>(std::toupper(each));
  return heading;
}

size_t places_in(std::string_view number) {
  return number.size() - std::min(number.find('.'), number.size());
}

/// Gives every number as many decimal places as the longest has.
void align_points(std::vector<Strings>& lines, size_t column) {
  size_t most = 0;
  for (const Strings& line : lines) most = std::max(most, places_in(line[column]));
  for (Strings& line : lines) {
    std::string& number = line[column];
    if (number.empty() || most == 0) continue;
    if (places_in(number) == 0) number += '.';
    number.append(most - places_in(number), '0');
  }
}

std::string csv_cell(std::string_view raw, bool is_number) {
  std::string text = printable(raw);
  // A spreadsheet would run these as formulas, even inside quotes.
  const std::string_view start = trim(text).substr(0, 1);
  if (!is_number && start.find_first_of("=+-@") != std::string_view::npos) text.insert(0, 1, '\'');
  if (text.find_first_of("\",;") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char each : text) quoted.append(each == '"' ? 2 : 1, each);
  return quoted + '"';
}

}  // namespace

std::string Table::serialized() const {
  std::string text;
  JsonWriter json(text);
  json.object([&] {
    json.key("columns").array(columns, [&](const Column& column) {
      json.object([&] {
        json.key("name").text(column.name);
        json.key("number").boolean(column.is_number);
        json.key("detail").boolean(column.is_detail);
      });
    });
    json.key("rows").array(rows, [&](const Strings& row) { json.texts(row); });
    json.key("totals").texts(totals);
    json.key("notes").texts(notes);
    json.key("next").text(next);
    json.key("failure").boolean(shows_failure);
    json.key("files").object([&] {
      for (const auto& [name, content] : files) json.key(name).text(content);
    });
  });
  return text;
}

Table Table::deserialize(std::string_view text) {
  Table table = read_json(text, [](const Json& json) {
    Table read{.rows = json.at("rows"),
               .totals = json.at("totals"),
               .notes = json.at("notes"),
               .next = json.at("next"),
               .shows_failure = json.at("failure"),
               .files = json.value("files", decltype(files)())};
    for (const Json& column : json.at("columns"))
      read.columns.push_back({printable(column.at("name").get<std::string>()), column.at("number"),
                              column.at("detail")});
    return read;
  });
  const auto fits = [&](const Strings& row) { return row.size() == table.columns.size(); };
  if (!std::ranges::all_of(table.rows, fits) || !(table.totals.empty() || fits(table.totals)))
    throw Error("a table has a row that does not fit its columns");
  return table;
}

std::string TableWriter::page(const Table& table) {
  std::string text;
  if (format_ == Format::text) text = as_text(table);
  if (format_ == Format::csv) text = as_csv(table);
  if (format_ == Format::json) text = as_json(table);
  ++pages_;
  rows_ += table.rows.size();
  return text;
}

std::string TableWriter::ending() const {
  if (format_ != Format::json) return "";
  return rows_ == 0 ? "[]\n" : "\n]\n";
}

std::string TableWriter::as_text(const Table& table) {
  if (table.rows.empty()) return "";
  std::vector<Strings> lines = table.rows;
  if (!table.totals.empty()) lines.push_back(table.totals);
  Strings headings;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    if (table.columns[column].is_number) align_points(lines, column);
    headings.push_back(heading_of(table.columns[column]));
  }
  if (rows_ == 0) lines.insert(lines.begin(), headings);
  widths_.resize(table.columns.size());
  std::vector<size_t> shown;
  std::vector<FixedColumn> slots;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    if (table.columns[column].is_detail) continue;
    for (const Strings& line : lines)
      widths_[column] = std::max(widths_[column], width_of(printable(line[column])));
    shown.push_back(column);
    slots.push_back(
        {widths_[column],
         table.columns[column].is_number ? FixedColumn::Fit::right : FixedColumn::Fit::left, 2});
  }

  std::string text;
  std::vector<std::string_view> cells(shown.size());
  for (const Strings& line : lines) {
    for (size_t place = 0; place < shown.size(); ++place) cells[place] = line[shown[place]];
    text += row_text(slots, cells);
  }
  return text;
}

std::string TableWriter::as_csv(const Table& table) const {
  Strings cells;
  for (const Column& column : table.columns) cells.push_back(column.name);
  std::string text = pages_ == 0 ? join(cells, ",") + '\n' : "";
  for (const Strings& row : table.rows) {
    for (size_t column = 0; column < row.size(); ++column)
      cells[column] = csv_cell(row[column], table.columns[column].is_number);
    text += join(cells, ",") + '\n';
  }
  return text;
}

std::string TableWriter::as_json(const Table& table) const {
  std::string text;
  for (const Strings& row : table.rows) {
    text += rows_ == 0 && text.empty() ? "[\n" : ",\n";
    JsonWriter json(text);
    json.object([&] {
      for (size_t column = 0; column < row.size(); ++column) {
        json.key(table.columns[column].name);
        if (table.columns[column].is_number) {
          json.literal(row[column].empty() ? "null" : printable(row[column]));
        } else {
          json.text(row[column]);
        }
      }
    });
  }
  return text;
}

void print_table(const Table& table, Format format) {
  TableWriter writer(format);
  print(writer.page(table));
  print(writer.ending());
  flush();
  for (const std::string& note : table.notes)
    fmt::print(format == Format::text ? stdout : stderr, "{}\n", printable(note));
}

}  // namespace steward::cli
