// `steward bill invoice`. Its first pages are those of `reconcile`, with no rows. The later ones
// have the invoices, and their `next` is `after SERIAL`.
#include "server/billing/commands/common.h"
#include "server/billing/invoices/documents.h"
#include "server/billing/invoices/issue.h"
#include "server/billing/ledger/accounts.h"

namespace steward::billing {
namespace {

constexpr size_t kInvoicesOnAPage = 200;

Day month_in(const Call& call) {
  const std::string& text = call.request["month"];
  const auto month =
      text.size() <= std::string_view("2027-03").size() ? Day::parse_first(text) : std::nullopt;
  if (!month) throw Error("--month is a month such as 2027-03, not {}", excerpt(text));
  if (month->last_of_month() >= Day::of(call.billing.time().now()))
    throw Error("the month {} is not over yet", text);
  return *month;
}

/// Returns the cursor of the next page, or nothing when all of the month has been compared.
std::string compare_with_slurm(const Call& call, Day month) {
  const std::string text = month_text(month);
  const Request request{{{"from", text}, {"to", text}, {"next", call.request["next"]}}};
  const Table page = reconcile({call.billing, call.caller, request});
  if (!page.rows.empty())
    throw Error(
        "no invoice is issued, because the ledger and Slurm's accounting differ, first on job {0}. "
        "'steward bill reconcile --from {1} --to {1}' shows what to do",
        page.rows[0][0], text);
  return page.next;
}

/// Nullopt for all accounts.
std::optional<Strings> accounts_to_show(Store& store, const Call& call) {
  const server::Visibility visibility = server::visibility_of(call.caller);
  const std::string wanted = lowercase(call.request["account"]);
  if (visibility.shows_all_charges && wanted.empty()) return std::nullopt;
  const AccountTree tree = read_account_tree(store);
  if (!wanted.empty() && visibility.shows_all_charges && !tree.parents.contains(wanted))
    throw Error("Slurm has no account {}", excerpt(wanted));
  Strings accounts =
      tree.subtrees_of(visibility.shows_all_charges ? Strings{wanted} : visibility.coordinated);
  if (!wanted.empty())
    std::erase_if(accounts, [&](const std::string& name) {
      return !contains(tree.lineage_of(name), wanted);
    });
  return accounts;
}

Table table_of_invoices(Store& store, const Call& call, Day month,
                        const std::vector<IssuedInvoice>& invoices) {
  Table table{.columns = {{"invoice"},
                          {"account"},
                          number("total"),
                          number("closing_balance"),
                          {"currency"},
                          {"file"}}};
  const std::optional<Strings> shown = accounts_to_show(store, call);
  const std::string currency = currency_of(store);
  for (const IssuedInvoice& each : invoices) {
    if (shown && !contains(*shown, each.account)) continue;
    std::string name = file_name_of(each, month);
    while (table.files.contains(name + ".html")) name += '_';  // Only drafts can have equal names.
    table.files[name + ".html"] = each.html;
    table.files[name + ".csv"] = each.csv;
    table.rows.push_back({each.serial == 0 ? "draft" : each.number, each.account,
                          each.total.text(2), each.closing ? each.closing->left.text(2) : "",
                          currency, name + ".html"});
  }
  return table;
}

void add_note_on_skipped_months(Store& store, const Call& call, Day month, Table& table) {
  if (!call.caller.rights.is_administrator) return;
  const std::set<Day> invoiced = invoiced_months(store);
  Strings skipped;
  store.transaction([&] {
    const Selection earlier{.visibility = {.shows_all_charges = true},
                            .to = month.plus_days(-1),
                            .cluster = store.cluster()};
    for (const auto& [names, totals] : totals_by(store, {GroupBy::month}, earlier)) {
      if (!totals.is_empty() && !invoiced.contains(Day::parse_first(names[0]).value()))
        skipped.push_back(names[0]);
    }
  });
  if (!skipped.empty())
    table.notes.push_back(
        fmt::format("These earlier months have charges and no invoices: {}.", join(skipped, ", ")));
}

Table page_of_invoices(Store& store, const Call& call, Day month) {
  const int64_t after = call.request["next"].starts_with("after") ? call.request.cursor(2)[1] : 0;
  const std::vector<IssuedInvoice> invoices = find_invoices(store, month, after, kInvoicesOnAPage);
  Table table = table_of_invoices(store, call, month, invoices);
  if (invoices.size() == kInvoicesOnAPage) {
    table.next = fmt::format("after {}", invoices.back().serial);
    return table;
  }
  if (after == 0 && table.rows.empty())
    table.notes.push_back(
        invoices.empty() ? fmt::format("There is nothing to invoice for {}.", month_text(month))
                         : "There are no such invoices that you may see.");
  add_note_on_skipped_months(store, call, month, table);
  return table;
}

}  // namespace

Table invoice(const Call& call) {
  const Day month = month_in(call);
  const std::unique_ptr<Store> reader = call.billing.reader();
  Store& store = *reader;
  if (invoiced_months(store).contains(month)) return page_of_invoices(store, call, month);
  if (!call.caller.rights.is_administrator)
    throw Error("{} has not been invoiced, and only Slurm's administrators may do that",
                month_text(month));
  if (!call.request["dry-run"].empty()) {
    Table table = table_of_invoices(store, call, month, preview_invoices(call.billing, month));
    table.notes.emplace_back(
        "These are drafts. Nothing is issued, or compared with Slurm's accounting.");
    add_note_on_skipped_months(store, call, month, table);
    return table;
  }
  if (!call.request["account"].empty())
    throw Error(
        "the invoices of a month are issued together, so leave out --account the first time");
  if (std::string next = compare_with_slurm(call, month); !next.empty())
    return {.next = std::move(next)};
  issue_invoices(call.billing, month, author_of(call));
  return page_of_invoices(store, call, month);
}

}  // namespace steward::billing
