#include "server/billing/invoices/issue.h"

#include "server/billing/invoices/documents.h"
#include "server/billing/invoices/drafts.h"
#include "server/billing/ledger/accounts.h"
#include "server/notify/notice.h"

namespace steward::billing {
namespace {

/// With a `first_serial` of 0 they are drafts.
std::vector<IssuedInvoice> as_documents(const Drafts& drafts, const Letterhead& head,
                                        int64_t first_serial) {
  const std::string& prefix = head.settings.prefix.empty() ? head.cluster : head.settings.prefix;
  std::vector<IssuedInvoice> all;
  for (const Invoice& invoice : drafts.invoices) {
    const int64_t serial = first_serial == 0 ? 0 : first_serial + std::ssize(all);
    const std::string number = serial == 0 ? "" : fmt::format("{}-{:06}", prefix, serial);
    all.push_back({serial, number, invoice.account, invoice.total,
                   invoice.balance ? std::optional(invoice.balance->closing) : std::nullopt,
                   invoice_html(invoice, number, head), invoice_csv(invoice, number, head)});
  }
  return all;
}

notify::Notice notice_of(const IssuedInvoice& invoice, const Letterhead& head) {
  const auto amount = [&](Money money) {
    return fmt::format("{} {}", money.text(2), head.currency);
  };
  const std::string month = month_text(head.month);
  Facts facts{{"Account", invoice.account}, {"Month", month}, {"Total", amount(invoice.total)}};
  if (invoice.closing) facts.push_back({"Closing balance", amount(invoice.closing->left)});
  const std::string name = file_name_of(invoice, head.month);
  return {.topic = notify::Topic::invoice,
          .subject =
              fmt::format("Invoice {} for account {}, {}", invoice.number, invoice.account, month),
          .paragraphs = {fmt::format(
              "'steward bill invoice --month {} --out DIRECTORY' saves a copy.", month)},
          .tables = {facts},
          .details = {{"invoice", invoice.number},
                      {"account", invoice.account},
                      {"month", month},
                      {"total", invoice.total.text(2)},
                      {"currency", head.currency}},
          .attachments = {{name + ".html", "text/html", invoice.html},
                          {name + ".csv", "text/csv", invoice.csv}}};
}

Letterhead letterhead_of(const Billing& billing, const Settings& settings, Day month) {
  return {settings.invoices, billing.storage().cluster(), settings.currency, month,
          Day::of(billing.time().now())};
}

}  // namespace

std::vector<IssuedInvoice> preview_invoices(Billing& billing, Day month) {
  const std::shared_ptr<const Settings> settings = billing.settings();
  const Letterhead head = letterhead_of(billing, *settings, month);
  const std::unique_ptr<Store> store = billing.reader();
  Drafts drafts;
  store->transaction(
      [&] { drafts = draft_invoices(*store, settings->invoices, month, head.issued); });
  return as_documents(drafts, head, 0);
}

void issue_invoices(Billing& billing, Day month, const std::string& author) {
  const std::shared_ptr<const Settings> settings = billing.settings();
  const Letterhead head = letterhead_of(billing, *settings, month);
  const bool is_sent = settings->notify.sends(notify::Topic::invoice);
  const slurm::Coordinators coordinators =
      is_sent ? billing.slurm().coordinators() : slurm::Coordinators();
  const UnixTime now = billing.time().now();
  billing.ledger().write([&](Store& store) {
    if (invoiced_months(store).contains(month)) return;
    const Drafts drafts = draft_invoices(store, settings->invoices, month, head.issued);
    if (drafts.invoices.empty()) return;
    const std::vector<IssuedInvoice> invoices =
        as_documents(drafts, head, last_invoice_serial(store) + 1);
    save_invoices(store, month, invoices, now, author);
    replace_invoiced(store, drafts.invoiced);
    if (!is_sent) return;
    const AccountTree tree = read_account_tree(store);
    for (const IssuedInvoice& invoice : invoices) {
      notify::Notice notice = notice_of(invoice, head);
      notice.recipients =
          notify::nearest_coordinators(coordinators, tree.lineage_of(invoice.account));
      notify::post(store, settings->notify, notice, now);
    }
  });
}

std::string file_name_of(const IssuedInvoice& invoice, Day month) {
  const std::string start = invoice.serial == 0 ? "draft-" + month_text(month) : invoice.number;
  std::string name = fmt::format("{}-{}", start, truncate(invoice.account, 100));
  for (char& letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-' && letter != '.')
      letter = '_';
  }
  return name;
}

}  // namespace steward::billing
