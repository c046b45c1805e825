#include "server/billing/commands/grant_file.h"

#include <array>

#include "core/base/csv.h"
#include "core/base/error.h"

namespace steward::billing {
namespace {

constexpr size_t kMostRows = 50'000;
constexpr auto kColumns = std::to_array<std::string_view>(
    {"account", "amount", "from", "until", "every", "user", "cluster", "reason", "id"});

/// `1.500` may be one and a half, or fifteen hundred, where the decimal sign is a comma.
std::string plain_amount(const std::string& cell, bool may_have_decimal_comma) {
  const size_t sign = cell.find_first_of(",.");
  if (sign == std::string::npos) return cell;
  const bool may_be_thousands = cell.size() - sign == 4 && !cell.starts_with('0');
  if (sign == cell.find_last_of(",.") &&
      (may_have_decimal_comma ? !may_be_thousands : cell[sign] == '.'))
    return replaced(cell, ",", ".");
  throw Error("the amount {} is not clear. Write it as 1500 or 12.50, with no sign for thousands",
              excerpt(cell));
}

std::string plain_date(const std::string& cell, std::string_view column) {
  std::string date = cell.substr(0, cell.find_first_of(" T"));
  const std::string_view time = std::string_view(cell).substr(date.size());
  if (const auto parts = split(date, "."); parts.size() == 3)
    date = fmt::format("{}-{}-{}", parts[2], parts[1], parts[0]);
  if (date.find('/') == 4) date = replaced(date, "/", "-");
  if (cell.empty() ||
      (Day::parse_first(date) && time.find_first_not_of(" T0:") == std::string_view::npos))
    return date;
  throw Error("'{}' is a date such as 2027-03-31, not {}. Give the column the format YYYY-MM-DD",
              column, excerpt(cell));
}

/// A column that is ignored by mistake could make a grant that never expires.
void check_headings(const TextFile& file, const Csv::Row& headings) {
  const auto fail = [&](const std::string& cause) {
    throw Error("{}:{}: {}", file.path, headings.line, cause);
  };
  for (const std::string& name : headings.cells) {
    if (name.empty() || name.starts_with('#')) continue;
    if (!contains(kColumns, name))
      fail(fmt::format("there is no column {}, only {}. Begin a name with # to have it ignored",
                       excerpt(name), join(kColumns, ", ")));
    if (std::ranges::count(headings.cells, name) > 1)
      fail(fmt::format("the column '{}' is given twice", name));
  }
  if (!contains(headings.cells, "amount")) fail("there is no column 'amount'");
}

}  // namespace

Request GrantRow::request() const {
  Request request = cells;
  request.fields["amount"] = plain_amount(cells["amount"], may_have_decimal_comma);
  for (const char* column : {"from", "until"})
    request.fields[column] = plain_date(cells[column], column);
  if (cells["from"].empty() && !(cells["until"].empty() && cells["every"].empty()))
    throw Error("this row needs a date in 'from', so that the file means the same on any day");
  return request;
}

std::vector<GrantRow> read_grant_rows(const TextFile& file, const Request& defaults) {
  const Csv csv = Csv::parse(file, "account");
  const Strings& headings = csv.headings.cells;
  check_headings(file, csv.headings);
  if (csv.rows.empty() || csv.rows.size() > kMostRows)
    throw Error("{}: a file has from 1 to {} grants, not {}", file.path, kMostRows,
                csv.rows.size());
  std::vector<GrantRow> rows;
  for (const auto& [line, cells] : csv.rows) {
    Request request;
    for (const char* name : {"from", "until", "every", "user", "cluster", "reason"})
      request.fields[name] = defaults[name];
    for (size_t index = 0; index < cells.size(); ++index) {
      if (cells[index].empty()) continue;
      if (index >= headings.size() || headings[index].empty())
        throw Error("{}:{}: the cell {} is in a column with no name", file.path, line,
                    excerpt(cells[index]));
      if (!headings[index].starts_with('#')) request.fields[headings[index]] = cells[index];
    }
    rows.push_back({line, std::move(request), csv.separator != ','});
  }
  return rows;
}

}  // namespace steward::billing
