#include "server/billing/invoices/drafts.h"

#include <ranges>

#include "server/billing/balances.h"

namespace steward::billing {
namespace {

using Line = Invoice::Line;

std::string paying_account_of(const std::string& account, const Allocations& allocations,
                              const InvoiceSettings& settings) {
  Strings lineage = allocations.tree.lineage_of(account);
  for (const std::string& name : lineage) {
    if (settings.accounts.contains(name)) return name;
  }
  std::ranges::reverse(lineage);
  // A grant to the root limits the whole cluster, and does not say who pays.
  for (const std::string& name : lineage | std::views::drop(1)) {
    if (settings.accounts.empty() && allocations.periods.contains({name})) return name;
  }
  return lineage[std::min(settings.level, lineage.size() - 1)];
}

/// By account and user.
GroupedTotals totals_between(Store& store, Day first, Day last) {
  return totals_by(store, {GroupBy::account, GroupBy::user},
                   {.visibility = {.shows_all_charges = true},
                    .from = first,
                    .to = last,
                    .cluster = store.cluster()});
}

GroupedTotals totals_of_months(Store& store, const std::set<Day>& months) {
  GroupedTotals all;
  for (auto month = months.begin(); month != months.end(); ++month) {
    const Day first = *month;
    while (months.contains(month->plus_months(1))) ++month;
    for (const auto& [names, totals] : totals_between(store, first, month->last_of_month()))
      all[names] += totals;
  }
  return all;
}

std::string description_of(const ManualChange& change) {
  std::string what = "Adjustment";
  if (change.is_refund)
    what = change.first_job == change.last_job ? fmt::format("Refund for job {}", change.first_job)
                                               : "Refund for several jobs";
  return fmt::format("{}, {}: {}", what, change.day.text(), change.reason);
}

/// Also brings `invoiced` up to date.
std::vector<Line> lines_of_month(Store& store, Day month, GroupedTotals& invoiced) {
  const std::set<Day> months = invoiced_months(store);
  invoiced = read_invoiced(store);
  GroupedTotals late;
  // An earlier month that was skipped must not get the changes to later ones.
  if (months.upper_bound(month) == months.end()) {
    late = totals_of_months(store, months);
    for (const auto& [names, totals] : std::exchange(invoiced, late)) late[names] += -totals;
  }
  GroupedTotals usage = totals_between(store, month, month.last_of_month());
  for (const auto& [names, totals] : usage) invoiced[names] += totals;

  std::vector<Line> lines;
  for (const ManualChange& change : manual_changes(store, month)) {
    usage[{change.account, change.user}].charged += -change.amount;
    lines.push_back({change.is_refund ? Line::Kind::refund : Line::Kind::adjustment,
                     change.account,
                     change.user,
                     description_of(change),
                     {.charged = change.amount}});
  }
  for (auto& [names, totals] : late) {
    totals.runs_without_billing = totals.runs_with_unknown_gpus = 0;
    if (!totals.is_empty())
      lines.push_back({Line::Kind::correction, names[0], names[1],
                       "Change to a month that was invoiced before", totals});
  }
  std::vector<Line> all;
  for (const auto& [names, totals] : usage) {
    if (!totals.is_empty()) all.push_back({Line::Kind::usage, names[0], names[1], "", totals});
  }
  std::ranges::move(lines, std::back_inserter(all));
  return all;
}

/// At the end of the day of `balances`. Nullopt if none of the account's grants has begun.
std::optional<Standing> standing_of(const std::string& account, const Balances& balances,
                                    const std::string& cluster) {
  const auto found = balances.all().find({account});
  if (found == balances.all().end()) return std::nullopt;
  std::optional<Standing> standing;
  for (const GrantPeriod& period : found->second.periods.all()) {
    if (period.first > balances.today() || !period.covers(cluster)) continue;
    if (!standing) standing.emplace();
    standing->granted += period.granted;
    (period.last > balances.today() ? standing->left : standing->expired) += period.left();
  }
  return standing;
}

Standing standing_in_cents(const Standing& exact) {
  return {in_cents(exact.left), in_cents(exact.granted), in_cents(exact.expired)};
}

/// For an account with no earlier invoice. It must not have what this invoice charges.
Standing first_opening(const Invoice& invoice, std::optional<Standing> standing) {
  if (!standing) return {};
  for (const Line& line : invoice.lines) {
    if (line.kind == Line::Kind::correction) standing->left += line.exact.charged;
  }
  return standing_in_cents(*standing);
}

void add_balances(Store& store, const Allocations& at_end, Day today,
                  std::vector<Invoice>& invoices) {
  const Day day_before = at_end.today.first_of_month().plus_days(-1);
  const Allocations at_start = Allocations::read_as_of(store, day_before);
  Balances opening(at_start);
  opening.take_charges(store, today, nullptr);
  Balances closing(at_end);
  closing.take_charges(store, today, opening.past());
  const std::map<std::string, Standing> earlier = standings_before(store, at_end.today);

  for (Invoice& invoice : invoices) {
    const auto after = standing_of(invoice.account, closing, store.cluster());
    const auto previous = earlier.find(invoice.account);
    if (!after || (after->granted == Money() && previous == earlier.end())) continue;
    invoice.balance = {
        previous != earlier.end()
            ? previous->second
            : first_opening(invoice, standing_of(invoice.account, opening, store.cluster())),
        standing_in_cents(*after)};
  }
}

}  // namespace

Drafts draft_invoices(Store& store, const InvoiceSettings& settings, Day month, Day today) {
  const Allocations allocations = Allocations::read_as_of(store, month.last_of_month());
  for (const std::string& account : settings.accounts) {
    if (!allocations.tree.parents.contains(account))
      throw Error("billing.invoices.accounts names {}, which Slurm does not have",
                  excerpt(account));
  }
  Drafts drafts;
  std::map<std::string, std::vector<Line>> by_payer;
  for (Line& line : lines_of_month(store, month, drafts.invoiced))
    by_payer[paying_account_of(line.account, allocations, settings)].push_back(std::move(line));
  for (auto& [account, lines] : by_payer)
    drafts.invoices.emplace_back(Invoice{account, std::move(lines)}).round_to_cents();
  add_balances(store, allocations, today, drafts.invoices);
  return drafts;
}

}  // namespace steward::billing
