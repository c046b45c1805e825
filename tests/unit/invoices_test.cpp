// Invoices, through the commands of `steward bill`.
#include <random>

#include "bill_commands.h"
#include "server/billing/invoices/drafts.h"
#include "server/billing/ledger/accounts.h"
#include "server/notify/outbox.h"

namespace steward::testing {
namespace {

class InvoiceTest : public BillCommandTest {
 protected:
  InvoiceTest()
      : BillCommandTest(R"(price: 1
notify:
  destinations:
    mail: {type: mail, url: 'smtp://localhost', from: hpc, topics: invoice})") {
    billing.ledger().write([](Store& store) {
      billing::update_account_tree(store, {{{"root", ""},
                                            {"science", "root"},
                                            {"physics", "science"},
                                            {"optics", "physics"},
                                            {"biology", "science"},
                                            {"art", "root"}}});
    });
  }

  /// It is in Slurm's accounting too.
  JobRun& use(std::string_view day, const std::string& account, int64_t seconds, int64_t uid = 7) {
    JobRun& made = slurm.runs.emplace_back(
        run_of(++jobs, day_from(day).start(), day_from(day).start() + seconds));
    made.account = account;
    made.uid = uid;
    made.user = fmt::format("user{}", uid);
    post(billing.ledger(), *billing.settings(), {made});
    return made;
  }

  cli::Table invoices(const std::string& month, Fields fields = {},
                      const server::Identity& caller = server::Identity::administrator(0)) {
    fields["month"] = month;
    cli::Table page = run("invoice", fields, caller);
    while (page.columns.empty()) {
      fields["next"] = page.next;
      page = run("invoice", fields, caller);
    }
    return page;
  }

  /// Each row of an invoice's CSV, as its kind and its amount or balance.
  static std::string summary_of(const std::string& csv) {
    Strings rows;
    for (const std::string_view line : lines_of(csv)) {
      const std::vector<std::string_view> cells = fields_of(line, ',');
      rows.push_back(fmt::format("{} {}{}", cells[4], cells[cells.size() - 3], cells.back()));
    }
    return join(std::span(rows).subspan(1), ", ");
  }
};
RUN_ON_BOTH_DATABASES(InvoiceTest);

TEST_P(InvoiceTest, TheHighestAccountWithAGrantPaysOrElseTheOneBelowTheRoot) {
  for (const char* account : {"physics", "optics", "biology", "art", "root", "deleted"})
    use("2027-05-02", account, 3600);
  grant(9);
  grant(9, {{"account", "optics"}});
  grant(9, {{"account", "root"}});
  const cli::Table table = invoices("2027-05", {{"dry-run", "yes"}});
  EXPECT_EQ(column_of(table, "account"), "art deleted physics root science");
  EXPECT_EQ(column_of(table, "total"), "1.00 1.00 2.00 1.00 1.00");

  const auto payers = [&](const billing::InvoiceSettings& settings) {
    Strings names;
    billing.ledger().write([&](Store& store) {
      for (const auto& each : draft_invoices(store, settings, {20270501}, {20270610}).invoices)
        names.push_back(each.account);
    });
    return join(names, " ");
  };
  EXPECT_EQ(payers({.level = 2}), "art biology deleted physics root");
  EXPECT_EQ(payers({.accounts = {"optics"}}), "art deleted optics root science");
  EXPECT_TRUE(has(error_of([&] { payers({.accounts = {"optic"}}); }), "names 'optic'"));
}

TEST_P(InvoiceTest, TheBalanceIsThatOfTheMonthAndOpensTheNextInvoice) {
  go_to("2027-03-01");
  grant(100);
  grant(10, {{"from", "2027-03"}, {"until", "2027-04-20"}});
  use("2027-03-31", "optics", 4 * 3600);
  use("2027-04-01", "physics", 3600);
  use("2027-04-21", "physics", 2 * 3600);
  go_to("2027-04-25");
  grant(50);
  run("adjust", {{"account", "physics"}, {"amount", "7.5"}, {"reason", "storage"}});
  run("refund", {{"job", "1001"}, {"amount", "0.5"}, {"reason", "outage"}});
  go_to("2027-05-03");
  use("2027-05-02", "physics", 3600);
  grant(1000);
  EXPECT_EQ(
      summary_of(invoices("2027-03").files.at("lab-000001-physics.csv")),
      "usage 4.00, opening_balance 0.00, granted 110.00, invoiced -4.00, closing_balance 106.00");
  EXPECT_EQ(summary_of(invoices("2027-04").files.at("lab-000002-physics.csv")),
            "usage 3.00, adjustment 7.50, refund -0.50, opening_balance 106.00, granted 50.00, "
            "invoiced -10.00, expired -5.00, closing_balance 141.00");
}

TEST_P(InvoiceTest, AnInvoiceNeverChangesAndACorrectionIsOnTheNextOne) {
  go_to("2027-03-01");
  grant(100);
  go_to("2027-06-10");
  JobRun& changed = use("2027-03-10", "physics", 3600);
  const cli::Table march = invoices("2027-03");
  changed.end += 7200;
  post(billing.ledger(), *billing.settings(), {changed});
  EXPECT_EQ(invoices("2027-03").files, march.files);

  // A mistyped year has nothing to invoice, and a skipped month gets no later correction.
  use("2027-02-10", "physics", 3600);
  EXPECT_EQ(invoices("2026-05").notes, Strings{"There is nothing to invoice for 2026-05."});
  EXPECT_EQ(column_of(invoices("2027-02", {{"dry-run", "yes"}}), "total"), "1.00");
  grant(20, {{"from", "2027-01"}, {"until", "2027-12"}});
  const cli::Table may = invoices("2027-05");
  EXPECT_EQ(summary_of(may.files.at("lab-000002-physics.csv")),
            "correction 2.00, opening_balance 99.00, granted 20.00, invoiced -2.00, other -1.00, "
            "closing_balance 116.00");
  EXPECT_EQ(may.notes, Strings{"These earlier months have charges and no invoices: 2027-02."});
  EXPECT_EQ(column_of(invoices("2027-02"), "total"), "1.00");
  go_to("2027-07-01");
  EXPECT_TRUE(invoices("2027-06").rows.empty());
  for (const char* change : {"UPDATE invoices SET total = 0", "DELETE FROM invoices"})
    EXPECT_TRUE(
        has(error_of([&] { billing.ledger().write([&](Store& store) { store.run(change); }); }),
            "cannot be"));
}

TEST_P(InvoiceTest, EachTotalIsTheLedgersToTheCentAndTheLinesAddUpToIt) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int count = 0; count < 200; ++count)
    use("2027-05-05", count % 2 == 0 ? "art" : "optics", 1 + static_cast<int64_t>(random() % 5000),
        count % 37);
  run("adjust", {{"account", "art"}, {"amount", "-0.126"}, {"reason", "credit"}});
  go_to("2027-07-01");
  EXPECT_EQ(column_of(invoices("2027-06", {{"dry-run", "yes"}}), "total"), "-0.13");

  const cli::Table table = invoices("2027-05");
  ASSERT_EQ(table.rows.size(), 2U);
  for (const Strings& row : table.rows) {
    const std::string exact =
        column_of(run("statement", {{"account", row[1]}, {"to", "2027-05"}}), "amount");
    EXPECT_EQ(row[2], in_cents(Money::parse(exact).value()).text(2));
    Money sum;
    const std::vector<std::string_view> lines =
        lines_of(table.files.at(replaced(row[5], ".html", ".csv")));
    for (const std::string_view line : std::span(lines).subspan(1)) {
      const std::vector<std::string_view> cells = fields_of(line, ',');
      const Money amount = Money::parse(cells[12]).value();
      sum += amount;
      EXPECT_LT(std::abs((amount - Money::parse(cells[13]).value()).units), kCent.units);
    }
    EXPECT_EQ(sum.text(2), row[2]);
  }
}

TEST_P(InvoiceTest, NothingIsIssuedWhileAnythingIsWrong) {
  use("2027-05-02", "physics", 3600);
  const auto refusal = [&](const std::string& month, const Fields& fields = {}) {
    return error_of([&] { invoices(month, fields); });
  };
  EXPECT_TRUE(has(refusal("2027-06"), "not over yet"));
  EXPECT_TRUE(has(refusal("2027-05-01"), "--month is a month"));
  EXPECT_TRUE(has(refusal("2027-05", {{"account", "physics"}}), "issued together"));
  EXPECT_TRUE(has(error_of([&] { invoices("2027-05", {}, {7}); }), "only Slurm's administrators"));
  slurm.runs.push_back(
      run_of(5, day_from("2027-05-31").start(), day_from("2027-05-31").start() + 60));
  EXPECT_TRUE(has(refusal("2027-05"), "differ, first on job 5"));
  slurm.runs.pop_back();

  slurm.coordinators_by_account = {{"root", {"dean", "deputy"}}};
  billing.ledger().write([](Store& store) { break_table(store, "outbox", "INSERT"); });
  EXPECT_TRUE(has(refusal("2027-05"), "no room"));
  billing.ledger().write([](Store& store) { repair_table(store, "outbox"); });
  EXPECT_EQ(column_of(invoices("2027-05"), "invoice"), "lab-000001");
  invoices("2027-05");
  EXPECT_EQ(notify::outbox_size(*billing.reader()), 2);
}

TEST_P(InvoiceTest, OnlyOperatorsAndItsCoordinatorsSeeAnInvoice) {
  use("2027-05-02", "physics", 3600);
  use("2027-05-02", "art", 3600);
  invoices("2027-05");
  const auto seen_by = [&](const slurm::UserRights& rights, const Fields& fields = {}) {
    const cli::Table table = invoices("2027-05", fields, {7, rights});
    EXPECT_EQ(table.files.size(), 2 * table.rows.size());
    return column_of(table, "account");
  };
  EXPECT_EQ(seen_by({.is_operator = true}), "art science");
  EXPECT_EQ(seen_by({.is_operator = true}, {{"account", "art"}}), "art");
  EXPECT_EQ(seen_by({.coordinated = {"science"}}), "science");
  EXPECT_EQ(seen_by({.coordinated = {"science"}}, {{"account", "art"}}), "");
  EXPECT_EQ(seen_by({.accounts = {"art"}, .coordinated = {"physics"}}), "");
}

}  // namespace
}  // namespace steward::testing
