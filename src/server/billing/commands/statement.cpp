// Sums of charges, from the totals that the ledger keeps.
#include <array>

#include "server/billing/commands/common.h"
#include "server/billing/ledger/accounts.h"

namespace steward::billing {
namespace {

std::vector<GroupBy> groups_in(const Request& request) {
  std::vector<GroupBy> groups;
  for (const std::string_view name : split(request["by"], ",")) {
    const auto* known = std::ranges::find(kGroupNames, name);
    if (known == kGroupNames.end())
      throw Error("--by takes {}, or several with commas; not {}", join(kGroupNames, ", "),
                  excerpt(name));
    const auto group = static_cast<GroupBy>(known - kGroupNames.begin());
    if (!contains(groups, group)) groups.push_back(group);
  }
  return groups.empty() ? std::vector{GroupBy::account} : groups;
}

Strings with_totals(Strings row, const Totals& totals, const std::string& currency) {
  row = with_usage(std::move(row), totals);
  row.insert(row.end(), {totals.charged.text(2), currency});
  return row;
}

/// With --tree, each account also has the totals of the accounts below it. With --account and no
/// --by, only that account has a row, with the totals of all of them.
bool rolls_up(const Request& request) {
  return !request["tree"].empty() || (!request["account"].empty() && request["by"].empty());
}

/// Each key of `own` ends with its cluster, as each cluster has its own hierarchy.
GroupedTotals rolled_up(const GroupedTotals& own, const std::vector<GroupBy>& groups, Store& store,
                        const Request& request) {
  const bool is_tree = !request["tree"].empty();
  const std::string top = lowercase(request["account"]);
  const auto column =
      static_cast<size_t>(std::ranges::find(groups, GroupBy::account) - groups.begin());
  if (column == groups.size()) throw Error("--tree needs 'account' in --by");

  AccountTrees trees = read_account_trees(store);
  GroupedTotals all;
  for (const auto& [names, totals] : own) {
    const AccountTree& tree = trees[names.back()];
    Strings row(names.begin(), names.end() - 1);
    for (const std::string& account : is_tree ? tree.lineage_of(names[column]) : Strings{top}) {
      row[column] = account;
      all[row] += totals;
      if (account == top) break;
    }
  }
  return all;
}

void add_notes_on_runs(const Totals& total, Table& table) {
  const auto runs = [](int64_t count) { return counted(static_cast<uint64_t>(count), "run"); };
  if (total.runs_without_billing > 0) {
    table.notes.push_back(
        fmt::format("Free, because Slurm recorded a billing of 0: {}. Slurm rounds the sum of "
                    "TRESBillingWeights down; 'steward bill jobs' marks these runs.",
                    runs(total.runs_without_billing)));
  }
  if (total.runs_with_unknown_gpus > 0) {
    table.notes.push_back(fmt::format(
        "GPU hours are unknown for {}, because AccountingStorageTRES did not have gres/gpu. The "
        "other runs used {} GPU hours.",
        runs(total.runs_with_unknown_gpus), hours_text(total.gpu_seconds)));
  }
}

}  // namespace

Table statement(const Call& call) {
  const std::unique_ptr<Store> reader = call.billing.reader();
  Store& store = *reader;
  const std::vector<GroupBy> groups = groups_in(call.request);
  Table table;
  for (const GroupBy group : groups)
    table.columns.push_back({std::string(kGroupNames.at(static_cast<size_t>(group)))});
  table.columns.insert(table.columns.end(), {number("runs"),
                                             number("billing_hours"),
                                             number("cpu_hours"),
                                             number("gpu_hours"),
                                             number("amount"),
                                             {"currency"}});

  std::vector<GroupBy> wanted = groups;
  if (rolls_up(call.request)) wanted.push_back(GroupBy::cluster);
  GroupedTotals own;
  store.transaction([&] { own = totals_by(store, wanted, selection_of(store, call)); });
  Totals total;
  for (const auto& [names, totals] : own) total += totals;
  const std::string currency = currency_of(store);
  if (rolls_up(call.request)) own = rolled_up(own, groups, store, call.request);
  for (const auto& [names, totals] : own) {
    if (!totals.is_empty()) table.rows.push_back(with_totals(names, totals, currency));
  }
  Strings label(groups.size());
  label[0] = "Total";
  if (table.rows.size() > 1) table.totals = with_totals(std::move(label), total, currency);
  if (table.rows.empty()) table.notes.emplace_back("There are no such charges.");
  add_notes_on_runs(total, table);
  add_notes_on_gaps(store, call, table);
  return table;
}

}  // namespace steward::billing
