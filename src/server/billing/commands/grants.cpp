// `steward bill grant`, for one grant or a file of them.
#include "core/os/unix_users.h"
#include "server/billing/allocations.h"
#include "server/billing/commands/grant_file.h"
#include "server/billing/commands/manual_entries.h"

namespace steward::billing {
namespace {

constexpr size_t kMostMistakes = 20;
/// Every month has this day.
constexpr int kLastDayOfRenewal = 28;

int months_in(const std::string& every) {
  if (every.empty()) return 0;
  for (const auto& [name, months] : Validity::kRenewals) {
    if (name == lowercase(every)) return months;
  }
  throw Error("--every is month, quarter or year, not {}", excerpt(every));
}

Validity validity_of(const Request& request, Day today) {
  Validity validity{.months = months_in(request["every"])};
  if (const auto until = request.day("until")) {
    validity.from = today;
    validity.until = *until;
  }
  if (validity.months != 0)
    validity.from = today.first_of_month().plus_months(-((today.month() - 1) % validity.months));
  validity.from = request.day("from").value_or(validity.from);
  if (validity.from > validity.until)
    throw Error("the grant would end on {}, before it begins on {}", validity.until.text(),
                validity.from.text());
  if (validity.months != 0 && validity.from.of_month() > kLastDayOfRenewal)
    throw Error("a grant that is renewed must begin by the {}th of a month", kLastDayOfRenewal);
  return validity;
}

/// An entry cannot be removed, so with several clusters a grant must say which it covers.
std::string cluster_of_grant(Store& store, const Request& request) {
  if (request["cluster"].empty()) {
    if (!request["user"].empty() || cluster_names(store).size() < 2) return store.cluster();
    throw Error("the ledger has several clusters, so add '--cluster all' or '--cluster {}'",
                store.cluster());
  }
  std::string cluster = cluster_in(store, request);
  if (cluster == kAllClusters && store.engine() == Store::Engine::sqlite)
    throw Error("a grant to all clusters needs a ledger in PostgreSQL");
  if (cluster == kAllClusters && !request["user"].empty())
    throw Error("a cap holds on one cluster, so enter it on each of them");
  // Slurm's rights are those on this cluster, and the account is checked only here.
  if (cluster != kAllClusters && cluster != store.cluster())
    throw Error("enter a grant for cluster {} on that cluster", cluster);
  return cluster;
}

/// It may wait for the user database, so it must not run in a transaction.
Entry grant_in(const Call& call, const Request& request, Store& reader) {
  Entry grant = manual_entry(call, request, Entry::Kind::grant);
  grant.booked = amount_of(request);
  grant.validity = validity_of(request, Day::of(grant.recorded));
  grant.run.account = lowercase(request["account"]);
  grant.run.cluster = cluster_of_grant(reader, request);
  grant.run.user = request["user"];
  if (!grant.run.user.empty() && grant.run.user != kEachUserName) {
    grant.run.uid = uid_of(grant.run.user);
    grant.run.user = user_name_or_number(static_cast<uid_t>(grant.run.uid));
  }
  return grant;
}

/// The grants of the ledger, and those that are about to be entered.
class Grants {
 public:
  explicit Grants(Store& store) {
    for (const Entry& grant : all_grants(store)) add(grant);
  }
  void add(const Entry& grant) { by_payer_[key_of(grant)].push_back(grant); }

  /// A negative renewal ends with the one that it reduces. Otherwise it would reduce later grants.
  Entry fitted(Entry grant) {
    Validity& own = grant.validity;
    if (grant.booked >= Money() || own.months == 0) return grant;
    Day end = own.from;
    for (const Entry& other : by_payer_[key_of(grant)]) {
      const auto [from, until, months] = other.validity;
      if (other.booked > Money() && months == own.months && from <= own.from)
        end = std::max(end, until);
    }
    own.until = std::min(own.until, end);
    return grant;
  }

  /// A negative grant with other dates would reduce every later grant too, or none.
  void require_something_to_reduce(const Entry& grant) {
    const std::vector<Entry>& others = by_payer_[key_of(grant)];
    const auto has_no_dates = [](const Entry& each) { return each.validity == Validity(); };
    if (grant.booked >= Money() || (has_no_dates(grant) && grant.run.user.empty() &&
                                    std::ranges::all_of(others, has_no_dates)))
      return;
    const Day day = grant.validity.from;
    const GrantPeriods existing(others, "", day);
    if (std::ranges::none_of(existing.all(), [&](const GrantPeriod& each) {
          return each.first == day && each.last == grant.validity.end_of_period(day);
        }))
      throw Error(
          "a negative amount needs the --from, --until, --every and --user of the grant that it "
          "reduces; "
          "'steward bill balance --grants' lists them");
  }

  /// Empty unless the ledger has an equal grant.
  std::string note_on_repetition(const Entry& grant) {
    const std::vector<Entry>& others = by_payer_[key_of(grant)];
    const auto equal = std::ranges::find_if(others, [&](const Entry& other) {
      return other.booked == grant.booked && other.validity == grant.validity;
    });
    if (equal == others.end() || grant.booked <= Money()) return "";
    return fmt::format(
        "Entry {} has the same amount and dates, and both count. To undo this grant, enter it "
        "again "
        "with a negative amount.",
        equal->id);
  }

  /// Whether the ledger has this grant. Throws if it has one that differs only in the amount.
  bool has(const Entry& grant) {
    std::optional<Money> sum;
    for (const Entry& other : by_payer_[key_of(grant)]) {
      if (other.validity != grant.validity) continue;
      if (other.id == 0) throw Error("an earlier row has a grant with the same dates. {}", kAddId);
      if (other.booked == grant.booked) return true;
      sum = sum.value_or(Money()) + other.booked;
    }
    if (sum && sum != grant.booked)
      throw Error("the ledger has a grant of {} with the same dates. {}", sum->text(2), kAddId);
    return sum.has_value();
  }

 private:
  static constexpr std::string_view kAddId =
      "To enter this one as well, give it a name in a column 'id'";
  using Key = std::pair<Payer, std::string>;
  static Key key_of(const Entry& grant) { return {Payer::of(grant), grant.run.cluster}; }

  std::map<Key, std::vector<Entry>> by_payer_;
};

/// Collects the mistakes of all rows, so that the user can correct them at once.
class RowChecker {
 public:
  explicit RowChecker(std::string path) : path_(std::move(path)) {}

  void check(const GrantRow& row, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      mistakes_.push_back(fmt::format("{}:{}: {}", path_, row.line, error.what()));
      if (mistakes_.size() == kMostMistakes) throw_if_any();
    }
  }
  void throw_if_any() const {
    if (!mistakes_.empty()) throw Error("nothing was entered:\n{}", join(mistakes_, "\n"));
  }

 private:
  std::string path_;
  Strings mistakes_;
};

std::vector<Entry> grants_in(const Call& call, const std::vector<GrantRow>& rows,
                             RowChecker& checker) {
  const KnownAccounts accounts(call.billing);
  const std::unique_ptr<Store> reader = call.billing.reader();
  std::vector<Entry> grants;
  std::set<std::string> ids;
  for (const GrantRow& row : rows) {
    checker.check(row, [&] {
      const Request request = row.request();
      accounts.require(lowercase(request["account"]));
      grants.push_back(grant_in(call, request, *reader));
      if (!id_of(request).empty() && !ids.insert(request["id"]).second)
        throw Error("an earlier row has the id {}", excerpt(request["id"]));
    });
  }
  checker.throw_if_any();
  return grants;
}

/// Returns, for each row, whether it is new. Changes `grants` to what is entered.
std::vector<bool> enter_new(const Call& call, Store& store, const std::vector<GrantRow>& rows,
                            std::vector<Entry>& grants, RowChecker& checker) {
  const bool is_dry_run = !call.request["dry-run"].empty();
  Grants known(store);
  std::vector<bool> are_new(rows.size());
  std::vector<Entry> entries;
  for (size_t index = 0; index < rows.size(); ++index) {
    checker.check(rows[index], [&] {
      const Request request = rows[index].request();
      Entry& grant = grants[index];
      grant = known.fitted(grant);
      if (request["id"].empty() ? known.has(grant) : earlier_receipt(store, request).has_value())
        return;
      known.require_something_to_reduce(grant);
      known.add(grant);
      are_new[index] = true;
      if (is_dry_run) return;
      entries.push_back(grant);
      save_receipt(store, request, receipt_for(call, request, grant));
    });
  }
  checker.throw_if_any();
  append(store, entries);
  return are_new;
}

Table grant_from_file(const Call& call) {
  const std::optional<std::string> text = call.billing.uploads().add_part(call.request);
  if (!text) return {};
  const std::vector<GrantRow> rows = read_grant_rows({call.request["file"], *text}, call.request);
  RowChecker checker(call.request["file"]);
  std::vector<Entry> grants = grants_in(call, rows, checker);
  std::vector<bool> are_new;
  call.billing.ledger().write(
      [&](Store& store) { are_new = enter_new(call, store, rows, grants, checker); });

  const bool is_dry_run = !call.request["dry-run"].empty();
  Table table{.columns = {number("line"),
                          {"account"},
                          {"user"},
                          number("amount"),
                          {"from"},
                          {"until"},
                          {"every"},
                          {"state"}}};
  const auto count = static_cast<uint64_t>(std::ranges::count(are_new, true));
  for (size_t index = 0; is_dry_run && index < rows.size(); ++index) {
    const Entry& grant = grants[index];
    table.rows.push_back({std::to_string(rows[index].line), grant.run.account, grant.run.user,
                          grant.booked.text(2), grant.validity.from_text(),
                          grant.validity.until_text(), grant.validity.renewal_text(),
                          are_new[index] ? "new" : "already entered"});
  }
  table.notes.push_back(fmt::format("{} {}; the ledger had {} already.",
                                    is_dry_run ? "This would enter" : "Entered",
                                    counted(count, "grant"), rows.size() - count));
  if (!is_dry_run) call.billing.publish_balances();
  return table;
}

}  // namespace

Table grant(const Call& call) {
  const Request& request = call.request;
  call.billing.ledger();  // It may have to be created.
  if (!request["file"].empty()) return grant_from_file(call);
  if (request["amount"].empty()) throw Error("give an account and an amount, or --file");
  const Entry entry = grant_in(call, request, *call.billing.reader());
  require_account(call.billing, entry.run.account);
  std::string repetition;
  Table table = enter_once(call, [&](Store& store) {
    Grants known(store);
    Entry fitted = known.fitted(entry);
    known.require_something_to_reduce(fitted);
    repetition = known.note_on_repetition(fitted);
    return fitted;
  });
  if (!repetition.empty()) table.notes.push_back(repetition);
  const Day today = Day::of(entry.recorded);
  const Allocations now = Allocations::read(*call.billing.reader(), today);
  if (const auto own = now.periods.find({entry.run.account});
      own != now.periods.end() && !own->second.sum_on(today))
    table.notes.push_back(fmt::format(
        "Account {} has no grant that is valid today, so the budget rule rejects its jobs.",
        entry.run.account));
  return table;
}

}  // namespace steward::billing
