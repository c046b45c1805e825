#include "server/billing/ledger/invoices.h"

namespace steward::billing {
namespace {

int64_t month_number(Day day) { return day.number / 100; }

Standing standing_in(const Store::Cursor& row, int column) {
  return {{row.integer(column)}, {row.integer(column + 1)}, {row.integer(column + 2)}};
}

void require_unused_numbers(Store& store, std::span<const IssuedInvoice> invoices) {
  const Store::Rows other = store.query(
      "SELECT cluster, number FROM invoices WHERE cluster <> ? AND serial BETWEEN ? AND ?",
      {store.cluster(), invoices.front().serial, invoices.back().serial});
  while (other->next()) {
    if (std::ranges::count(invoices, other->text(1), &IssuedInvoice::number) > 0)
      throw Error(
          "cluster {} has already issued an invoice {}. Give each cluster its own "
          "'billing.invoices.prefix', and reload stewardd",
          other->text(0), other->text(1));
  }
}

}  // namespace

std::set<Day> invoiced_months(Store& store) {
  const Store::Rows rows =
      store.query("SELECT month FROM invoice_months WHERE cluster = ?", {store.cluster()});
  std::set<Day> months;
  while (rows->next()) months.insert({static_cast<int>(rows->integer(0) * 100 + 1)});
  return months;
}

int64_t last_invoice_serial(Store& store) {
  return store.integer("SELECT max(serial) FROM invoices WHERE cluster = ?", {store.cluster()});
}

void save_invoices(Store& store, Day month, std::span<const IssuedInvoice> invoices, UnixTime now,
                   const std::string& author) {
  require_unused_numbers(store, invoices);
  store.run("INSERT INTO invoice_months VALUES (?, ?, ?, ?)",
            {store.cluster(), month_number(month), now, author});
  for (const IssuedInvoice& each : invoices) {
    const auto figure = [&](Money Standing::* which) {
      return each.closing ? Store::Value((*each.closing.*which).units) : Store::Value();
    };
    store.run("INSERT INTO invoices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              {store.cluster(), month_number(month), each.serial, each.number, each.account,
               each.total.units, figure(&Standing::left), figure(&Standing::granted),
               figure(&Standing::expired), each.html, each.csv});
  }
}

std::vector<IssuedInvoice> find_invoices(Store& store, Day month, int64_t after_serial,
                                         size_t limit) {
  const Store::Rows row = store.query(
      R"(SELECT serial, number, account, total, html, csv, closing, granted, expired FROM invoices
         WHERE cluster = ? AND month = ? AND serial > ? ORDER BY serial LIMIT ?)",
      {store.cluster(), month_number(month), after_serial, static_cast<int64_t>(limit)});
  std::vector<IssuedInvoice> invoices;
  while (row->next()) {
    invoices.push_back({row->integer(0),
                        row->text(1),
                        row->text(2),
                        {row->integer(3)},
                        std::nullopt,
                        row->text(4),
                        row->text(5)});
    if (row->value(6) != Store::Value()) invoices.back().closing = standing_in(*row, 6);
  }
  return invoices;
}

void visit_invoices(Store& store, int64_t before_serial,
                    const std::function<bool(const InvoiceHeading&)>& visit) {
  const Store::Rows row = store.query(
      R"(SELECT serial, number, account, month, total FROM invoices
         WHERE cluster = ? AND serial < ? ORDER BY serial DESC)",
      {store.cluster(), before_serial});
  for (bool wants_more = true; wants_more && row->next();)
    wants_more = visit({row->integer(0),
                        row->text(1),
                        row->text(2),
                        {static_cast<int>(row->integer(3) * 100 + 1)},
                        {row->integer(4)}});
}

std::map<std::string, Standing> standings_before(Store& store, Day month) {
  const Store::Rows row = store.query(
      R"(SELECT account, closing, granted, expired FROM invoices
         WHERE cluster = ? AND month < ? AND closing IS NOT NULL ORDER BY month)",
      {store.cluster(), month_number(month)});
  std::map<std::string, Standing> standings;
  while (row->next()) standings[row->text(0)] = standing_in(*row, 1);
  return standings;
}

GroupedTotals read_invoiced(Store& store) {
  const Store::Rows row = store.query(
      R"(SELECT account, "user", runs, billing_seconds, cpu_seconds, gpu_seconds, charged
         FROM invoiced WHERE cluster = ?)",
      {store.cluster()});
  GroupedTotals sums;
  while (row->next())
    sums[{row->text(0), row->text(1)}] = {
        row->integer(2), row->integer(3), row->integer(4), row->integer(5), {row->integer(6)}};
  return sums;
}

void replace_invoiced(Store& store, const GroupedTotals& sums) {
  store.run("DELETE FROM invoiced WHERE cluster = ?", {store.cluster()});
  std::vector<Store::Values> rows;
  for (const auto& [names, each] : sums)
    rows.push_back({store.cluster(), names[0], names[1], each.runs, each.billing_seconds,
                    each.cpu_seconds, each.gpu_seconds, each.charged.units});
  store.run_for_rows("INSERT INTO invoiced VALUES {}", {}, rows);
}

std::vector<ManualChange> manual_changes(Store& store, Day month) {
  // `day` decides, as it does for the totals. The times are for the index, in any time zone.
  const Day first = month.first_of_month();
  const Day last = month.last_of_month();
  const Store::Rows row = store.query(
      R"(SELECT kind, day, account, "user", reason, min(job_id), max(job_id), sum(amount) FROM entries
         WHERE kind <> 'charge' AND "end" BETWEEN ? AND ? AND day BETWEEN ? AND ?
           AND kind IN ('refund', 'adjustment') AND cluster = ?
         GROUP BY 1, 2, 3, 4, 5 ORDER BY 2, min(id))",
      {first.plus_days(-2).start(), last.plus_days(3).start(), int64_t{first.number},
       int64_t{last.number}, store.cluster()});
  std::vector<ManualChange> changes;
  while (row->next())
    changes.push_back({row->text(0) == name_of(Entry::Kind::refund),
                       {static_cast<int>(row->integer(1))},
                       row->text(2),
                       row->text(3),
                       row->text(4),
                       row->integer(5),
                       row->integer(6),
                       {row->integer(7)}});
  return changes;
}

}  // namespace steward::billing
