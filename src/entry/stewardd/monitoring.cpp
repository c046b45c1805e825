#include "entry/stewardd/monitoring.h"

#include "server/billing/commands/commands.h"

namespace steward::server {
namespace {

using cli::Table;

const std::string& cell(const Table& table, const Strings& row, std::string_view column) {
  return row.at(std::ranges::find(table.columns, column, &cli::Column::name) -
                table.columns.begin());
}

/// The statement leaves a cell empty if the hours are unknown.
std::optional<double> hours_in(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(std::stod(text));
}

metrics::Books read_books(billing::Office& office) {
  const billing::Caller administrator{.sees_all = true};
  const std::string month = Day::of(unix_time()).text().substr(0, 7);
  const Table statement =
      billing::answer(office, administrator, {{{"command", "statement"}, {"from", month}}});
  const Table status = billing::answer(office, administrator, {{{"command", "status"}}});
  metrics::Books books{
      .currency = office.settings()->currency,
      .outbox = parse_number(cell(status, status.rows.at(0), "outbox")).value_or(0),
      .has_trouble = !cell(status, status.rows.at(0), "trouble").empty()};
  for (const Strings& row : statement.rows) {
    books.by_account[cell(statement, row, "account")] = {
        Money::parse(cell(statement, row, "amount")), hours_in(cell(statement, row, "cpu_hours")),
        hours_in(cell(statement, row, "gpu_hours"))};
  }
  return books;
}

metrics::Collector::Hooks hooks_for(portal::Outputs& outputs, billing::Office* office) {
  metrics::Collector::Hooks hooks{.publish = std::bind_front(&portal::Outputs::publish, &outputs)};
  if (office != nullptr) hooks.read_books = [office] { return read_books(*office); };
  return hooks;
}

}  // namespace

Monitoring::Monitoring(const std::string& directory, metrics::Settings settings,
                       billing::Office* office)
    : outputs(directory), collector(std::move(settings), hooks_for(outputs, office)) {}

}  // namespace steward::server
