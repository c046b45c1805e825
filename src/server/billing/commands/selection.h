#pragma once

#include "server/billing/commands/commands.h"
#include "server/billing/times.h"

// What the commands that read the ledger share: which part of it a caller gets.
namespace steward::billing {

struct Filter {
  std::string clauses = "true";
  Sql::Values values;

  void add(std::string_view clause, const Sql::Values& its_values) {
    clauses += fmt::format(" AND {}", clause);
    values.insert(values.end(), its_values.begin(), its_values.end());
  }
};

/// What was asked for, within what the caller may see. An account includes those below it. It suits
/// both `totals` and `entries`.
Filter filter_for(Sql& sql, const Asked& asked);

/// The first and the last.
std::pair<Day, Day> days_of(const Request& request);

/// Notes for the last page of an answer.
void add_caveats(Sql& sql, const Asked& asked, Table& table);

inline cli::Column number(std::string name) { return {.name = std::move(name), .is_number = true}; }

inline std::string time_if_any(UnixTime time) { return time == 0 ? "" : exact_time_text(time); }

}  // namespace steward::billing
