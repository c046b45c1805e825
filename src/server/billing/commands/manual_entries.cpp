#include "server/billing/commands/manual_entries.h"

#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/requests.h"

namespace steward::billing {
namespace {

/// Far below the largest sum that the ledger can hold.
constexpr Money kLargestAmount{100'000'000'000'000'000};
constexpr size_t kLongestId = 200;

/// What makes two requests with one id the same.
std::string content_of(Request request) {
  request.fields.erase("id");
  return request.serialized();
}

std::string receiver_of(const JobRun& run, Entry::Kind kind) {
  if (kind != Entry::Kind::grant || run.user.empty()) return "account " + run.account;
  return fmt::format("{} in account {}",
                     run.user == kEachUserName ? "each user" : "user " + run.user, run.account);
}

}  // namespace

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

const std::string& id_of(const Request& request) {
  if (request["id"].size() > kLongestId) throw Error("--id has at most {} bytes", kLongestId);
  return request["id"];
}

Entry manual_entry(const Call& call, const Request& request, Entry::Kind kind) {
  Entry entry;
  entry.kind = kind;
  entry.recorded = entry.run.end = call.billing.time().now();
  entry.run.uid = -1;
  entry.run.cluster = call.billing.ledger().cluster();
  entry.reason = reason_of(request);
  entry.author = author_of(call);
  return entry;
}

KnownAccounts::KnownAccounts(Billing& billing) {
  const std::unique_ptr<slurm::Database> database = billing.slurm().connect();
  for (std::string& name : database->accounts()) names_.insert(std::move(name));
  const AccountTree tree = database->account_tree();
  billing.ledger().write([&](Store& store) { update_account_tree(store, tree); });
}

void KnownAccounts::require(const std::string& account) const {
  if (names_.contains(account)) return;
  const auto meant = nearest(account, {names_.begin(), names_.end()});
  throw Error("Slurm has no account {}{}", excerpt(account),
              meant ? fmt::format("; did you mean '{}'?", *meant) : "");
}

void require_account(Billing& billing, const std::string& account) {
  if (!has_entries_for(*billing.reader(), account)) KnownAccounts(billing).require(account);
}

std::string receipt_for(const Call& call, const Request& request, const Entry& entry) {
  const bool is_cap = entry.kind == Entry::Kind::grant && !entry.run.user.empty();
  std::string receipt =
      fmt::format("{} of {} {} for {}", is_cap ? "cap" : name_of(entry.kind), entry.booked.text(2),
                  call.billing.settings()->currency, receiver_of(entry.run, entry.kind));
  if (!request["cluster"].empty())
    receipt += entry.run.cluster == kAllClusters ? " on all clusters" : " on " + entry.run.cluster;
  if (entry.validity != Validity()) receipt += ", " + entry.validity.text();
  return receipt;
}

std::optional<std::string> earlier_receipt(Store& store, const Request& request) {
  const std::string& id = id_of(request);
  const auto earlier = id.empty() ? std::nullopt : find_request(store, id);
  if (!earlier) return std::nullopt;
  if (earlier->content != content_of(request))
    throw Error("the id {} belongs to another request: {}", excerpt(id), earlier->receipt);
  // The same words mean another entry on another cluster, unless they name all clusters.
  if (earlier->cluster != store.cluster() && lowercase(request["cluster"]) != "all")
    throw Error("the id {} was used on cluster {}, so choose another one here", excerpt(id),
                earlier->cluster);
  return earlier->receipt;
}

void save_receipt(Store& store, const Request& request, const std::string& receipt) {
  if (!request["id"].empty()) save_request(store, request["id"], {content_of(request), receipt});
}

Table carry_out_once(const Call& call, const std::function<std::string(Store&)>& write) {
  std::string note;
  call.billing.ledger().write([&](Store& store) {
    if (const auto receipt = earlier_receipt(store, call.request)) {
      note = fmt::format("Already entered: {}.", *receipt);
      return;
    }
    const std::string receipt = write(store);
    save_receipt(store, call.request, receipt);
    note = fmt::format("Entered: {}.", receipt);
  });
  call.billing.publish_balances();
  return {.notes = {note}};
}

Table enter_once(const Call& call, const std::function<Entry(Store&)>& make_entry) {
  return carry_out_once(call, [&](Store& store) {
    const Entry entry = make_entry(store);
    append(store, entry);
    return receipt_for(call, call.request, entry);
  });
}

}  // namespace steward::billing
