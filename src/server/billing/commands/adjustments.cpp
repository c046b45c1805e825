// The entries that an administrator makes.
#include "server/billing/commands/common.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/entries.h"
#include "server/billing/ledger/requests.h"

namespace steward::billing {
namespace {

/// Far below the largest sum that the ledger can hold.
constexpr Money kLargestAmount{100'000'000'000'000'000};
constexpr size_t kLongestId = 200;

Money amount_of(const Request& request) {
  const auto amount = Money::parse(request["amount"]);
  if (!amount || *amount > kLargestAmount || *amount < -kLargestAmount) {
    throw Error(
        "an amount is a number such as 1500 or 12.50, up to {} and with at most 6 decimal "
        "places, not {}",
        kLargestAmount.text(), excerpt(request["amount"]));
  }
  return *amount;
}

Entry manual_entry(const Call& call, Entry::Kind kind) {
  Entry entry;
  entry.kind = kind;
  entry.recorded = entry.run.end = call.billing.time().now();
  entry.run.uid = -1;
  entry.run.cluster = call.billing.ledger().cluster();
  entry.reason = reason_of(call.request);
  entry.author = author_of(call);
  return entry;
}

/// What makes two requests with one id the same.
std::string content_of(Request request) {
  request.fields.erase("id");
  return request.serialized();
}

/// Appends the entry, unless a request with the same id has made one before.
Table enter_once(const Call& call, const std::function<Entry(Store&)>& make_entry) {
  const std::string& id = call.request["id"];
  if (id.size() > kLongestId) throw Error("--id has at most {} bytes", kLongestId);
  std::string note;
  call.billing.ledger().write([&](Store& store) {
    if (const auto earlier = id.empty() ? std::nullopt : find_request(store, id)) {
      if (earlier->content != content_of(call.request))
        throw Error("the id {} belongs to another request: {}", excerpt(id), earlier->receipt);
      note = fmt::format("Already entered: {}.", earlier->receipt);
      return;
    }
    const Entry entry = make_entry(store);
    append(store, entry);
    std::string receipt =
        fmt::format("{} of {} {} for account {}", name_of(entry.kind), entry.booked.text(2),
                    call.billing.settings()->currency, entry.run.account);
    if (!call.request["cluster"].empty())
      receipt +=
          entry.run.cluster == kAllClusters ? " on all clusters" : " on " + entry.run.cluster;
    if (!id.empty()) save_request(store, id, {content_of(call.request), receipt});
    note = fmt::format("Entered: {}.", receipt);
  });
  call.billing.publish_balances();
  return {.notes = {note}};
}

/// An entry cannot be removed, so with several clusters a grant must say which it covers.
std::string cluster_of_grant(Store& store, const Request& request) {
  if (request["cluster"].empty()) {
    if (cluster_names(store).size() < 2) return store.cluster();
    throw Error("the ledger has several clusters, so add '--cluster all' or '--cluster {}'",
                store.cluster());
  }
  std::string cluster = cluster_in(store, request);
  if (cluster == kAllClusters && store.engine() == Store::Engine::sqlite)
    throw Error("a grant to all clusters needs a ledger in PostgreSQL");
  // Slurm's rights are those on this cluster, and the account is checked only here.
  if (cluster != kAllClusters && cluster != store.cluster())
    throw Error("enter a grant for cluster {} on that cluster", cluster);
  return cluster;
}

/// An entry cannot be removed, so the account's name is checked first.
Table enter_for_account(const Call& call, Entry::Kind kind) {
  Entry entry = manual_entry(call, kind);
  entry.booked = amount_of(call.request);
  entry.run.account = lowercase(call.request["account"]);
  Ledger& ledger = call.billing.ledger();
  if (!has_entries_for(*call.billing.reader(), entry.run.account)) {
    const std::unique_ptr<slurm::Database> database = call.billing.slurm().connect();
    const Strings known = database->accounts();
    if (!contains(known, entry.run.account)) {
      const auto meant = nearest(entry.run.account, {known.begin(), known.end()});
      throw Error("Slurm has no account {}{}", excerpt(entry.run.account),
                  meant ? fmt::format("; did you mean '{}'?", *meant) : "");
    }
    const AccountTree tree = database->account_tree();
    ledger.write([&](Store& store) { update_account_tree(store, tree); });
  }
  return enter_once(call, [&](Store& store) {
    if (kind == Entry::Kind::grant) entry.run.cluster = cluster_of_grant(store, call.request);
    return entry;
  });
}

/// A requeue, a resize or a reused id gives one number several runs.
JobRun run_to_refund(Store& store, const Request& request) {
  const auto job_id = parse_number(request["job"]);
  if (!job_id) throw Error("a refund needs a job's own number, not {}", excerpt(request["job"]));
  const std::vector<Entry> charges = charges_of_job(store, static_cast<int64_t>(*job_id));
  if (charges.empty()) throw Error("the ledger has no charge for job {}", *job_id);
  std::vector<RunKey> runs;
  runs.reserve(charges.size());
  for (const Entry& charge : charges) runs.push_back(charge.run.key());
  return current_charge(store, choose_run(runs, request["submitted"])).value().run;
}

}  // namespace

Table grant(const Call& call) { return enter_for_account(call, Entry::Kind::grant); }

Table adjust(const Call& call) { return enter_for_account(call, Entry::Kind::adjustment); }

Table refund(const Call& call) {
  Entry entry = manual_entry(call, Entry::Kind::refund);
  return enter_once(call, [&](Store& store) {
    entry.run = run_to_refund(store, call.request);
    const Money left = net_cost(store, entry.run.key());
    const Money amount = call.request["amount"].empty() ? left : amount_of(call.request);
    if (left <= Money()) throw Error("nothing is left to refund of that run");
    if (amount <= Money() || amount > left)
      throw Error("a refund for that run must be above 0 and at most {}", left.text(2));
    entry.booked = -amount;
    entry.run.start = entry.run.suspended = 0;
    entry.run.end = entry.recorded;
    return entry;
  });
}

}  // namespace steward::billing
