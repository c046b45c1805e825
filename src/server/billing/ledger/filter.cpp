#include "server/billing/ledger/filter.h"

#include <fmt/core.h>

#include "server/billing/ledger/accounts.h"

namespace steward::billing {

void Filter::add(std::string_view clause, const Store::Values& its_values) {
  clauses += fmt::format(" AND {}", clause);
  values.insert(values.end(), its_values.begin(), its_values.end());
}

Filter Filter::of(Store& store, const Selection& selection) {
  const auto with_subtrees = [&](const Strings& tops) {
    const Strings accounts = tops.empty() ? tops : read_account_tree(store).subtrees_of(tops);
    return Store::Values(accounts.begin(), accounts.end());
  };
  const auto account_in = [](const Store::Values& accounts) {
    return fmt::format("account IN ({})", join(Strings(accounts.size(), "?"), ", "));
  };

  Filter filter;
  if (!selection.account.empty()) {
    const Store::Values accounts = with_subtrees({selection.account});
    filter.add(account_in(accounts), accounts);
  }
  if (!selection.user.empty())
    filter.add("user = ? AND uid IN (SELECT uid FROM totals WHERE period = 0 AND user = ?)",
               {selection.user, selection.user});

  const server::Visibility& visibility = selection.visibility;
  if (visibility.shows_all_charges) return filter;
  Store::Values values = with_subtrees(visibility.coordinated);
  const std::string clause =
      values.empty() ? "uid = ?" : fmt::format("({} OR uid = ?)", account_in(values));
  // For an anonymous caller the value is NULL, which equals no uid.
  values.push_back(visibility.own_uid ? Store::Value(int64_t{*visibility.own_uid})
                                      : Store::Value());
  filter.add(clause, values);
  return filter;
}

}  // namespace steward::billing
