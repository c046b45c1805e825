#include "server/usage/visible_runs.h"

#include <fmt/core.h>

namespace steward::usage {
namespace {

std::string is_among_accounts(const Strings& accounts) {
  return accounts.empty()
             ? "false"
             : fmt::format("account IN ({})", join(Strings(accounts.size(), "?"), ", "));
}

}  // namespace

RunFilter RunFilter::visible(Store& store, const server::Visibility& visibility,
                             const AccountTree& accounts) {
  RunFilter filter{"cluster = ?", {store.cluster()}};
  if (visibility.shows_all_charges) return filter;
  const Strings coordinated = accounts.subtrees_of(visibility.coordinated);
  Store::Values values{visibility.own_uid ? int64_t{*visibility.own_uid} : -1};
  values.insert(values.end(), coordinated.begin(), coordinated.end());
  filter.add(coordinated.empty() ? "uid = ?"
                                 : fmt::format("(uid = ? OR {})", is_among_accounts(coordinated)),
             values);
  return filter;
}

void RunFilter::add(std::string_view clause, const Store::Values& its_values) {
  clauses += fmt::format(" AND {}", clause);
  values.insert(values.end(), its_values.begin(), its_values.end());
}

void RunFilter::add_accounts(const Strings& accounts) {
  add(is_among_accounts(accounts), {accounts.begin(), accounts.end()});
}

}  // namespace steward::usage
