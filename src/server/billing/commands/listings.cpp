// Single entries, a page at a time.
#include "server/billing/commands/common.h"
#include "server/billing/ledger/cancellations.h"
#include "server/billing/ledger/entries.h"

namespace steward::billing {
namespace {

constexpr size_t kEntriesOnAPage = 2000;

cli::Column detail(std::string name, bool is_number = false) {
  return {.name = std::move(name), .is_number = is_number, .is_detail = true};
}

std::vector<Entry> page_of_entries(Store& store, const Call& call, EntryQuery::Kinds kinds,
                                   Table& table) {
  const std::vector<int64_t> after = call.request.cursor(2);
  EntryQuery query = entry_query_of(store, call, kinds, kEntriesOnAPage);
  query.after = {after[0], after[1]};
  std::vector<Entry> entries = find_entries(store, query);
  if (entries.size() == kEntriesOnAPage) {
    table.next = fmt::format("{} {}", entries.back().run.end, entries.back().id);
  } else {
    add_notes_on_gaps(store, call, table);
  }
  return entries;
}

std::string note_on(Store& store, const Entry& entry) {
  const JobRun& run = entry.run;
  Strings notes;
  if (entry.kind != Entry::Kind::charge) {
    notes.push_back(fmt::format("{}: {}", name_of(entry.kind), entry.reason));
  } else if (run.start == 0) {
    if (std::string reason = cancellation_reason(store, run.key()); !reason.empty())
      notes.push_back(std::move(reason));
  } else if (!entry.reason.empty()) {
    notes.push_back(entry.reason);
  } else if (entry.terms.is_assumed) {
    notes.emplace_back("factor assumed");
  }
  if (run.has_no_billing()) notes.emplace_back("free, as Slurm recorded a billing of 0");
  return join(notes, "; ");
}

/// Adds a last column, if the ledger has several clusters.
void add_clusters(Store& store, const std::vector<Entry>& entries, Table& table) {
  if (cluster_names(store).size() < 2) return;
  table.columns.push_back({"cluster"});
  for (size_t row = 0; row < entries.size(); ++row) {
    const std::string& cluster = entries[row].run.cluster;
    table.rows[row].push_back(cluster == kAllClusters ? "all" : cluster);
  }
}

}  // namespace

Table list_jobs(const Call& call) {
  const std::unique_ptr<Store> reader = call.billing.reader();
  Store& store = *reader;
  Table table{.columns = {detail("entry", true),
                          {"job"},
                          detail("job_id", true),
                          detail("kind"),
                          {"user"},
                          {"account"},
                          {"partition"},
                          detail("qos"),
                          detail("name"),
                          {"state"},
                          detail("submit"),
                          detail("start"),
                          {"end"},
                          number("seconds"),
                          detail("suspended", true),
                          detail("cpus", true),
                          detail("gpus", true),
                          number("billing"),
                          number("factor"),
                          number("price"),
                          number("amount"),
                          detail("currency"),
                          {"note"}}};
  const std::string currency = currency_of(store);
  const auto entries = page_of_entries(store, call, EntryQuery::Kinds::of_runs, table);
  for (const Entry& entry : entries) {
    using std::to_string;
    const JobRun& run = entry.run;
    const int64_t sign = entry.kind == Entry::Kind::reversal ? -1 : 1;
    table.rows.push_back({to_string(entry.id),
                          job_label(run),
                          to_string(run.job_id),
                          std::string(name_of(entry.kind)),
                          run.user,
                          run.account,
                          run.partition,
                          run.qos,
                          run.name,
                          run.state,
                          exact_time_text(run.submit),
                          time_if_any(run.start),
                          exact_time_text(run.end),
                          to_string(sign * run.billed_seconds()),
                          to_string(sign * run.suspended),
                          to_string(run.cpus),
                          run.gpus_unknown != 0 ? "" : to_string(run.gpus),
                          to_string(run.billing),
                          entry.terms.factor.text(),
                          entry.terms.price.text(),
                          entry.booked.text(2),
                          currency,
                          note_on(store, entry)});
  }
  add_clusters(store, entries, table);
  return table;
}

Table list_entries(const Call& call) {
  const std::unique_ptr<Store> reader = call.billing.reader();
  Store& store = *reader;
  Table table{.columns = {number("entry"),
                          {"recorded"},
                          {"kind"},
                          {"account"},
                          {"job"},
                          number("amount"),
                          {"currency"},
                          {"author"},
                          {"reason"}}};
  const auto is_plain = [](const Entry& grant) {
    return grant.validity == Validity() && grant.run.user.empty();
  };
  const bool are_all_plain = std::ranges::all_of(all_grants(store), is_plain);
  for (const char* name : {"user", "from", "until", "every"})
    table.columns.push_back({.name = name, .is_detail = are_all_plain});
  const std::string currency = currency_of(store);
  const auto entries = page_of_entries(store, call, EntryQuery::Kinds::all_but_charges, table);
  for (const Entry& entry : entries) {
    table.rows.push_back({std::to_string(entry.id), exact_time_text(entry.recorded),
                          std::string(name_of(entry.kind)), entry.run.account, job_label(entry.run),
                          entry.booked.text(2), currency, entry.author, entry.reason,
                          entry.run.user, entry.validity.from_text(), entry.validity.until_text(),
                          entry.validity.renewal_text()});
  }
  add_clusters(store, entries, table);
  return table;
}

}  // namespace steward::billing
