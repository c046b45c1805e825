// `steward bill balance`.
#include "server/billing/commands/common.h"
#include "server/billing/ledger/cancellations.h"
#include "server/billing/visible_balances.h"

namespace steward::billing {
namespace {

std::string figure(const ShownBalance& shown, Money amount) {
  return shown.has_all_figures ? amount.text(2) : "";
}

/// The dates of the grants that are valid or still to come. Later renewals are only mentioned.
std::string periods_text(const Balance& balance, const std::string& cluster, Day today) {
  Strings texts;
  for (const GrantPeriod& period : balance.periods.all()) {
    if (period.last < today || period.is_later_renewal || !period.covers(cluster)) continue;
    std::string text = Validity{period.first, period.last}.text();
    if (text.empty()) text = "no end";
    if (!contains(texts, text)) texts.push_back(std::move(text));
  }
  if (std::ranges::any_of(balance.periods.all(), &GrantPeriod::is_later_renewal))
    texts.emplace_back("renewed");
  return texts.empty() ? "expired" : join(texts, "; ");
}

/// For a terminal: an account is indented below those above it, and a cap below its account.
void draw_tree(const std::vector<ShownBalance>& shown, Table& table) {
  std::set<std::string> above;
  for (size_t row = 0; row < shown.size(); ++row) {
    const auto& [path, payer, balance, has_all_figures] = shown[row];
    const auto depth =
        std::ranges::count_if(path, [&](auto& name) { return above.contains(name); });
    std::string name = payer->account;
    if (payer->is_cap()) {
      name = payer->uid == Payer::kEachUser ? "each user" : "user " + shown[row].user();
      if (!above.contains(payer->account)) name += " in " + payer->account;
    } else {
      above.insert(name);
    }
    table.rows[row][0] = std::string(2 * static_cast<size_t>(depth), ' ') + name;
  }
}

Table table_of_balances(Store& store, const std::vector<ShownBalance>& shown,
                        const Allocations& allocations) {
  Table table{.columns = {{"account"},
                          number("granted"),
                          number("charged"),
                          number("running"),
                          number("queued"),
                          number("available"),
                          {"currency"},
                          {.name = "user", .is_detail = true},
                          {"runs_out"},
                          {.name = "periods", .is_detail = allocations.changes.empty()}}};
  const bool has_other_clusters = cluster_names(store).size() > 1;
  if (has_other_clusters) table.columns.push_back(number("other_clusters"));
  const std::string currency = currency_of(store);
  const Day today = allocations.today;
  for (const ShownBalance& each : shown) {
    const Balance& balance = *each.balance;
    const GrantPeriod sum = balance.periods.sum_on(today).value_or(GrantPeriod());
    const std::optional<Money> available = balance.available_on(today);
    const std::optional<Day> runs_out = balance.periods.runs_out(balance.daily_use, balance.is_cap);
    table.rows.push_back({each.payer->account, figure(each, sum.granted), figure(each, sum.charged),
                          figure(each, balance.running), figure(each, balance.queued),
                          available ? available->text(2) : "", currency, each.user(),
                          runs_out ? runs_out->text() : "",
                          periods_text(balance, store.cluster(), today)});
    if (has_other_clusters) table.rows.back().push_back(figure(each, sum.elsewhere));
  }
  return table;
}

Table table_of_grants(Store& store, const std::vector<ShownBalance>& shown, Day today) {
  Table table{.columns = {{"account"},
                          {"user"},
                          {"cluster"},
                          {"from"},
                          {"until"},
                          {"state"},
                          number("granted"),
                          number("used"),
                          number("left"),
                          {"currency"}}};
  const std::string currency = currency_of(store);
  for (const ShownBalance& each : shown) {
    for (const GrantPeriod& period : each.balance->periods.all()) {
      if (period.is_later_renewal || !period.covers(store.cluster())) continue;
      const Validity days{period.first, period.last};
      const char* state = period.last < today ? "expired" : "valid";
      table.rows.push_back(
          {each.payer->account, each.user(),
           period.cluster == kAllClusters ? "all" : period.cluster, days.from_text(),
           days.until_text(), period.first > today ? "future" : state, figure(each, period.granted),
           figure(each, period.charged + period.elsewhere), figure(each, period.left()), currency});
    }
  }
  return table;
}

std::string with_age(UnixTime time, UnixTime now) {
  const auto seconds = static_cast<uint64_t>(std::max<UnixTime>(now - time, 0));
  const bool in_minutes = seconds >= 120;
  return fmt::format("{} ({} ago)", exact_time_text(time),
                     in_minutes ? counted(seconds / 60, "minute") : counted(seconds, "second"));
}

void add_cancellations(Store& store, uint32_t uid, UnixTime now, Strings& notes) {
  constexpr int64_t kSecondsShown = 7 * 24 * 3600;
  for (const Cancellation& each : cancellations_since(store, uid, now - kSecondsShown))
    notes.push_back(fmt::format("Your scrontab job {}, at {}: {}", each.job_id,
                                time_text(each.time), each.reason));
}

void add_notes(Store& store, const Call& call, const std::vector<ShownBalance>& shown,
               UnixTime queue_time, Strings& notes) {
  const UnixTime now = call.billing.time().now();
  notes.push_back(
      queue_time == 0
          ? "The queue has not been read yet, so running and queued jobs are left out."
          : fmt::format("Running and queued jobs count with the most that they may cost, as of {}.",
                        with_age(queue_time, now)));
  if (cluster_names(store).size() > 1)
    notes.push_back(fmt::format(
        "This is the balance on cluster {}. The last column is what the other clusters have taken, "
        "or may take, from the grants to all clusters.",
        store.cluster()));
  std::set<std::string> accounts;
  size_t unbounded_jobs = 0;
  bool is_nested = false;
  for (const ShownBalance& each : shown) {
    if (each.has_all_figures && !each.payer->is_cap())
      unbounded_jobs += each.balance->unbounded_jobs;
    is_nested |=
        std::ranges::any_of(each.path, [&](auto& name) { return accounts.contains(name); });
    accounts.insert(each.payer->account);
  }
  if (is_nested)
    notes.emplace_back(
        "A job must fit the balance of its account, of each account above it, and of its user.");
  if (unbounded_jobs > 0)
    notes.push_back(fmt::format("Jobs with no time limit ({}) count with what they have used.",
                                unbounded_jobs));
  if (const auto uid = server::visibility_of(call.caller).own_uid)
    add_cancellations(store, *uid, now, notes);
  notes.emplace_back(
      "This is Steward's balance, which never decays. Slurm's own limits, such as "
      "GrpTRESMins, are separate: see sshare.");
}

}  // namespace

Table list_balances(const Call& call) {
  const std::unique_ptr<Store> reader = call.billing.reader();
  Store& store = *reader;
  const auto forecast = call.billing.forecast();
  const UnixTime now = call.billing.time().now();
  const bool lists_grants = !call.request["grants"].empty();
  const Allocations allocations = Allocations::read(store, Day::of(now), lists_grants);
  Balances all(allocations);
  UnixTime followed = 0;
  store.transaction([&] {
    all.subtract(store, forecast->claims, 0, forecast->past);
    followed = read_mark(store, Mark::followed);
  });
  const std::vector<ShownBalance> shown =
      visible_balances(server::visibility_of(call.caller), lowercase(call.request["account"]),
                       allocations.tree, all);
  Table table = lists_grants ? table_of_grants(store, shown, allocations.today)
                             : table_of_balances(store, shown, allocations);
  if (shown.empty()) {
    table.notes.emplace_back(
        "None of the accounts that you asked for and may see has had a grant, so there is no "
        "balance.");
    return table;
  }
  table.notes.push_back(
      followed == 0 ? "stewardd has not read Slurm's accounting yet."
                    : fmt::format("Charges are as of {}, and include those of sub-accounts.",
                                  with_age(followed, now)));
  if (lists_grants) return table;
  if (!call.request["indent"].empty()) draw_tree(shown, table);
  add_notes(store, call, shown, forecast->time, table.notes);
  return table;
}

}  // namespace steward::billing
