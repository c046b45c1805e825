#include "server/billing/invoices/documents.h"

#include "core/base/markup.h"
#include "core/cli/table.h"

namespace steward::billing {
namespace {

constexpr std::string_view kStyle = R"(
@page { margin: 18mm; }
body { font: 10pt/1.4 sans-serif; color: #000; max-width: 180mm; margin: 2em auto; }
@media print { body { margin: 0 auto; } }
header { display: flex; justify-content: space-between; gap: 2em; }
h1 { font-size: 18pt; margin: 0 0 .5em; }
h2 { font-size: 11pt; margin: 1.8em 0 .3em; break-after: avoid; }
table { border-collapse: collapse; width: 100%; }
header table { width: auto; }
th, td { padding: .15em .8em .15em 0; text-align: left; vertical-align: top; overflow-wrap: anywhere; }
td:first-child { min-width: 11em; }
thead th { border-bottom: 1px solid; }
tr, .together { break-inside: avoid; }
.number { padding: .15em 0 .15em 1em; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.account td { padding-top: .5em; font-weight: bold; }
.user td:first-child { padding-left: 1.2em; }
.total td { border-top: 1px solid; font-weight: bold; }
.due { margin-top: 1.2em; font-size: 13pt; }
.text { white-space: pre-line; }
.issuer { margin: 0; text-align: right; }
.small { margin-top: 2em; font-size: 8pt; }
)";

constexpr std::string_view kPage = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<title>{title}: {account}, {month}</title>
<style>{style}</style>
</head>
<body>
<header>
<div>
<h1>{title}</h1>
<table>
<tr><th>Account</th><td>{account}</td></tr>
<tr><th>Cluster</th><td>{cluster}</td></tr>
<tr><th>Period</th><td>{first} to {last}</td></tr>
<tr><th>Date</th><td>{issued}</td></tr>
</table>
</div>
<p class="issuer text">{issuer}</p>
</header>
{usage}{changes}<table class="due">
{total}</table>
<div class="together">
<h2>Balance</h2>
{balance}</div>
<p class="text">{note}</p>
<p class="small">A run belongs to the month in which it ended. The total is the exact sum, rounded to two decimal places.
Each line is rounded up or down so that the lines add up to it.</p>
</body>
</html>
)";

std::string cell_text(std::string_view text) { return markup_text(printable(text)); }

/// The first `texts` cells are text, and the others numbers.
std::string html_row(std::string_view kind, const Strings& cells, size_t texts,
                     std::string_view tag = "td") {
  std::string row = kind.empty() ? "<tr>" : fmt::format(R"(<tr class="{}">)", kind);
  for (size_t index = 0; index < cells.size(); ++index)
    row += fmt::format("<{0}{1}>{2}</{0}>", tag, index < texts ? "" : R"( class="number")",
                       cell_text(cells[index]));
  return row + "</tr>\n";
}

std::string html_section(std::string_view title, const Strings& headings, size_t texts,
                         const std::string& rows) {
  if (rows.empty()) return "";
  return fmt::format("<h2>{}</h2>\n<table>\n<thead>{}</thead>\n{}</table>\n", title,
                     html_row("", headings, texts, "th"), rows);
}

std::string usage_section(const Invoice& invoice, const std::string& currency) {
  const auto row = [](std::string_view kind, const std::string& name, const Totals& totals) {
    Strings cells = with_usage({name}, totals);
    cells.push_back(totals.charged.text(2));
    return html_row(kind, cells, 1);
  };
  std::map<std::string, std::pair<Totals, std::string>> accounts;
  Totals all;
  for (const Invoice::Line& line : invoice.lines) {
    if (line.kind != Invoice::Line::Kind::usage) continue;
    Totals rounded = line.exact;
    rounded.charged = line.amount;
    auto& [sum, users] = accounts[line.account];
    sum += rounded;
    all += rounded;
    users += row("user", line.user, rounded);
  }
  std::string rows;
  for (const auto& [account, part] : accounts)
    rows += row("account", account, part.first) + part.second;
  if (accounts.size() > 1) rows += row("total", "All usage", all);
  return html_section(
      "Usage", {"Account and user", "Runs", "Billing hours", "CPU hours", "GPU hours", currency}, 1,
      rows);
}

std::string changes_section(const Invoice& invoice, const std::string& currency) {
  std::string rows;
  for (const Invoice::Line& line : invoice.lines) {
    if (line.kind != Invoice::Line::Kind::usage)
      rows += html_row(
          "",
          {line.user.empty() ? line.account : fmt::format("{}, {}", line.account, line.user),
           line.description, line.amount.text(2)},
          2);
  }
  return html_section("Corrections, refunds and adjustments",
                      {"Account and user", "Description", currency}, 2, rows);
}

struct BalanceRow {
  const char* kind;
  const char* label;
  Money amount;
};

std::vector<BalanceRow> rows_of_balance(const Invoice& invoice) {
  if (!invoice.balance) return {};
  const auto& [opening, closing] = *invoice.balance;
  const Money granted = closing.granted - opening.granted;
  const Money expired = closing.expired - opening.expired;
  const Money other = closing.left - (opening.left + granted - invoice.total - expired);
  std::vector<BalanceRow> rows{{"opening_balance", "Opening balance", opening.left},
                               {"granted", "Granted", granted},
                               {"invoiced", "This invoice", -invoice.total}};
  if (expired != Money())
    rows.push_back({"expired",
                    expired > Money() ? "Expired" : "Charges that stay with a grant that has ended",
                    -expired});
  const bool is_rounding = std::max(other, -other) <= kCent + kCent;
  if (other != Money())
    rows.push_back(
        {"other",
         is_rounding
             ? "Rounding"
             : "Other changes, such as charges on other invoices or outside the grants' dates",
         other});
  rows.push_back({"closing_balance", "Closing balance", closing.left});
  return rows;
}

std::string balance_section(const Invoice& invoice) {
  if (!invoice.balance) return "<p>This account has had no grant, so it has no balance.</p>\n";
  std::string rows;
  for (const auto& [kind, label, amount] : rows_of_balance(invoice))
    rows += html_row(std::string_view(kind) == "closing_balance" ? "total" : "",
                     {label, amount.text(2)}, 1);
  return fmt::format("<table>\n{}</table>\n", rows);
}

}  // namespace

std::string invoice_html(const Invoice& invoice, const std::string& number,
                         const Letterhead& head) {
  using fmt::arg;
  return fmt::format(
      kPage, arg("title", number.empty() ? "Draft of an invoice" : "Invoice " + cell_text(number)),
      arg("account", cell_text(invoice.account)), arg("month", month_text(head.month)),
      arg("style", kStyle), arg("cluster", cell_text(head.cluster)),
      arg("first", head.month.text()), arg("last", head.month.last_of_month().text()),
      arg("issued", head.issued.text()), arg("issuer", markup_text(head.settings.issuer)),
      arg("usage", usage_section(invoice, head.currency)),
      arg("changes", changes_section(invoice, head.currency)),
      arg("total",
          html_row("total", {"Total", fmt::format("{} {}", invoice.total.text(2), head.currency)},
                   1)),
      arg("balance", balance_section(invoice)), arg("note", markup_text(head.settings.note)));
}

std::string invoice_csv(const Invoice& invoice, const std::string& number, const Letterhead& head) {
  constexpr std::array kKinds{"usage", "correction", "refund", "adjustment"};
  cli::Table table{.columns = {{"invoice"},
                               {"month"},
                               {"paying_account"},
                               {"currency"},
                               {"kind"},
                               {"account"},
                               {"user"},
                               {"description"}}};
  for (const char* name :
       {"runs", "billing_hours", "cpu_hours", "gpu_hours", "amount", "exact_amount", "balance"})
    table.columns.push_back({.name = name, .is_number = true});
  const auto start_of_row = [&](const char* kind, const std::string& account,
                                const std::string& user, const std::string& description) {
    return Strings{
        number,     month_text(head.month), invoice.account, head.currency, kind, account, user,
        description};
  };
  for (const Invoice::Line& line : invoice.lines) {
    Strings row = with_usage(start_of_row(kKinds[static_cast<size_t>(line.kind)], line.account,
                                          line.user, line.description),
                             line.exact);
    row.insert(row.end(), {line.amount.text(2), line.exact.charged.text(2), ""});
    table.rows.push_back(std::move(row));
  }
  for (const auto& [kind, label, amount] : rows_of_balance(invoice)) {
    Strings& row = table.rows.emplace_back(start_of_row(kind, invoice.account, "", label));
    row.resize(table.columns.size());
    row.back() = amount.text(2);
  }
  return cli::TableWriter(cli::Format::csv).page(table);
}

}  // namespace steward::billing
