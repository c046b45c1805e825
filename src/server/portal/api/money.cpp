#include "server/billing/invoices/documents.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/visible_balances.h"
#include "server/portal/api/routes.h"

namespace steward::portal {
namespace {

using billing::GrantPeriod;
using billing::Validity;

billing::Billing& billing_of(const Call& call) {
  return Call::require(call.sources.billing, "billing");
}

/// The days on which all of today's grants are valid.
Validity current_days(const billing::Balance& balance, const std::string& cluster, Day today) {
  Validity days;
  for (const GrantPeriod& period : balance.periods.all()) {
    if (!period.covers(cluster) || today < period.first || period.last < today) continue;
    days.from = std::max(days.from, period.first);
    days.until = std::min(days.until, period.last);
  }
  return days;
}

void write_balance(const Call& call, const billing::ShownBalance& shown, Day today,
                   const JsonMembers& out) {
  const billing::Balance& balance = *shown.balance;
  const GrantPeriod sum = balance.periods.sum_on(today).value_or(GrantPeriod());
  const auto figure = [&](std::string_view key, Money amount) {
    out.money(key, shown.has_all_figures ? std::optional(amount) : std::nullopt);
  };
  out.text("account", shown.payer->account);
  out.flag("is_cap", shown.payer->is_cap());
  out.text("user", shown.payer->uid >= 0 ? shown.user() : "");
  figure("granted", sum.granted);
  figure("charged", sum.charged + sum.elsewhere);
  figure("running", balance.running);
  figure("queued", balance.queued);
  out.money("available", balance.available_on(today));
  const std::optional<Day> runs_out = balance.periods.runs_out(balance.daily_use, balance.is_cap);
  out.text("runs_out", runs_out ? runs_out->text() : "");
  out.text("until", current_days(balance, call.sources.local.cluster, today).until_text());
}

/// The ledger's tree also has the accounts that Slurm has deleted.
std::function<bool(const std::string&)> invoices_shown_to(const Call& call, Store& store) {
  const std::string wanted = lowercase(call.text("account"));
  return [&call, wanted, tree = billing::read_account_tree(store)](const std::string& account) {
    const Strings lineage = tree.lineage_of(account);
    return (wanted.empty() || contains(lineage, wanted)) &&
           (call.visibility.shows_all_charges ||
            std::ranges::find_first_of(lineage, call.visibility.coordinated) != lineage.end());
  };
}

}  // namespace

http::Page list_balances(const Call& call) {
  const auto all = call.sources.balances.get(billing_of(call));
  const std::vector<billing::ShownBalance> shown = billing::visible_balances(
      call.visibility, lowercase(call.text("account")), all->allocations.tree, all->balances);
  return json_page([&](const JsonMembers& out) {
    out.objects("balances", shown, [&](const billing::ShownBalance& each) {
      write_balance(call, each, all->allocations.today, out);
    });
  });
}

http::Page show_burn_down(const Call& call) {
  const auto all = call.sources.balances.get(billing_of(call));
  const std::string account = visible_account(call, call.subject);
  if (!call.sees_all_of(account))
    throw Refusal(403, "Only the account's coordinators and Slurm's operators may see that.");
  const Day today = all->allocations.today;
  const auto found = all->balances.all().find({account});
  const auto sum =
      found == all->balances.all().end() ? std::nullopt : found->second.periods.sum_on(today);
  if (!sum) throw Refusal(404, "This account has no grant that is valid today.");

  const std::string& cluster = call.sources.local.cluster;
  const Validity days = current_days(found->second, cluster, today);
  const Day first =
      std::max(days.from, today.plus_days(days.from == Validity::kAlways ? -90 : -366));
  std::map<Day, Money> charges = billing::daily_charges(
      *billing_of(call).reader(), {call.visibility, account, "", first, today, cluster});
  std::vector<Money> left{sum->left()};
  for (Day day = today; day >= first; day = day.plus_days(-1))
    left.push_back(left.back() + charges[day]);
  std::ranges::reverse(left);
  return json_page([&](const JsonMembers& out) {
    out.text("first", first.text());
    out.text("until", days.until_text());
    out.money("daily_use", found->second.daily_use);
    out.json.key("left").array(left, [&](Money amount) { out.json.literal(amount.text()); });
  });
}

http::Page list_invoices(const Call& call) {
  const std::unique_ptr<Store> store = billing_of(call).reader();
  const auto is_shown = invoices_shown_to(call, *store);
  const size_t limit = call.limit();
  std::vector<billing::InvoiceHeading> page;
  bool has_more = false;
  billing::visit_invoices(
      *store, static_cast<int64_t>(call.number("after", 1, INT64_MAX).value_or(INT64_MAX)),
      [&](const billing::InvoiceHeading& each) {
        if (!is_shown(each.account)) return true;
        has_more = page.size() == limit;
        if (!has_more) page.push_back(each);
        return !has_more;
      });
  return json_page([&](const JsonMembers& out) {
    out.objects("invoices", page, [&](const billing::InvoiceHeading& each) {
      out.count("serial", each.serial);
      out.text("number", each.number);
      out.text("account", each.account);
      out.text("month", billing::month_text(each.month));
      out.money("total", each.total);
    });
    out.text("next", has_more ? std::to_string(page.back().serial) : "");
  });
}

http::Page show_invoice(const Call& call) {
  const std::unique_ptr<Store> store = billing_of(call).reader();
  const auto serial =
      static_cast<int64_t>(std::min<uint64_t>(parse_number(call.subject).value_or(0), INT32_MAX));
  std::optional<billing::InvoiceHeading> heading;
  billing::visit_invoices(*store, serial + 1, [&](const billing::InvoiceHeading& each) {
    heading = each;
    return false;
  });
  if (!heading || heading->serial != serial || !invoices_shown_to(call, *store)(heading->account))
    throw Refusal(404, "There is no such invoice that you may see.");
  const billing::IssuedInvoice invoice =
      billing::find_invoices(*store, heading->month, serial - 1, 1).at(0);
  return json_page([&](const JsonMembers& out) {
    out.text("html", invoice.html);
    out.text("csv", invoice.csv);
  });
}

}  // namespace steward::portal
