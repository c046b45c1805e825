#include "server/billing/commands/selection.h"

#include "server/billing/ledger/accounts.h"

namespace steward::billing {
namespace {

constexpr int64_t kSecondsUntilBehind = 15 * 60;

std::string places_for(size_t count) { return join(Strings(count, "?"), ", "); }

}  // namespace

Filter filter_for(Sql& sql, const Asked& asked) {
  Filter filter;
  const auto with_subtrees = [&](const Strings& accounts) {
    return accounts.empty() ? accounts : read_account_tree(sql).subtrees_of(accounts);
  };
  if (const std::string& account = asked.request["account"]; !account.empty()) {
    const Strings accounts = with_subtrees({lowercase(account)});
    filter.add(fmt::format("account IN ({})", places_for(accounts.size())),
               Sql::Values(accounts.begin(), accounts.end()));
  }
  if (const std::string& user = asked.request["user"]; !user.empty())
    filter.add("user = ? AND uid IN (SELECT uid FROM totals WHERE period = 0 AND user = ?)",
               {user, user});
  if (asked.caller.sees_all) return filter;
  const Strings accounts = with_subtrees(asked.caller.coordinates);
  Sql::Values values(accounts.begin(), accounts.end());
  values.emplace_back(int64_t{asked.caller.uid});
  filter.add(accounts.empty()
                 ? "uid = ?"
                 : fmt::format("(account IN ({}) OR uid = ?)", places_for(accounts.size())),
             values);
  return filter;
}

std::pair<Day, Day> days_of(const Request& request) {
  const Day first = request.day("from").value_or(Day{19700101});
  const Day last = request.day("to").value_or(Day{29991231});
  if (first > last) throw Error("--from {} lies after --to {}", first.text(), last.text());
  return {first, last};
}

void add_caveats(Sql& sql, const Asked& asked, Table& table) {
  if (!asked.caller.sees_all) {
    table.notes.emplace_back(
        asked.caller.coordinates.empty()
            ? "These are your own charges only."
            : "These are your own charges, and those of accounts that you coordinate.");
  }
  const UnixTime followed = read_mark(sql, Mark::followed);
  if (followed == 0) {
    table.notes.emplace_back("stewardd has not read Slurm's accounting yet.");
  } else if (unix_time() - followed >
             kSecondsUntilBehind + asked.office.settings()->interval.count() / 1000) {
    table.notes.push_back(
        fmt::format("Runs that ended after {} may be missing.", time_text(followed)));
  }
}

}  // namespace steward::billing
