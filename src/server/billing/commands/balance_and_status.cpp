// The commands that show the current state.
#include <set>

#include "server/billing/commands/common.h"
#include "server/billing/ledger/accounts.h"
#include "server/billing/ledger/cancellations.h"

namespace steward::billing {
namespace {

/// The accounts, and those above them, whose grants limit them too.
std::set<std::string> with_ancestors(const AccountTree& tree, const Strings& accounts) {
  std::set<std::string> all;
  for (const std::string& account : accounts) {
    for (std::string& name : tree.lineage_of(account)) all.insert(std::move(name));
  }
  return all;
}

std::string with_age(UnixTime time, UnixTime now) {
  const auto seconds = static_cast<uint64_t>(std::max<UnixTime>(now - time, 0));
  const bool in_minutes = seconds >= 120;
  return fmt::format("{} ({} ago)", exact_time_text(time),
                     in_minutes ? counted(seconds / 60, "minute") : counted(seconds, "second"));
}

void add_cancellations(Store& store, uint32_t uid, UnixTime now, Table& table) {
  constexpr int64_t kSecondsShown = 7 * 24 * 3600;
  for (const Cancellation& each : cancellations_since(store, uid, now - kSecondsShown))
    table.notes.push_back(fmt::format("Your scrontab job {}, at {}: {}", each.job_id,
                                      time_text(each.time), each.reason));
}

}  // namespace

Table list_balances(const Call& call) {
  const std::unique_ptr<Store> reader = call.billing.reader();
  Store& store = *reader;
  const auto forecast = call.billing.forecast();
  AccountTree tree;
  Balances all;
  UnixTime followed = 0;
  store.transaction([&] {
    tree = read_account_tree(store);
    all = balances(store, tree, forecast->claims, 0);
    followed = read_mark(store, Mark::followed);
  });
  Table table{.columns = {{"account"},
                          number("granted"),
                          number("charged"),
                          number("running"),
                          number("queued"),
                          number("available"),
                          {"currency"}}};
  const bool has_other_clusters = cluster_names(store).size() > 1;
  if (has_other_clusters) table.columns.push_back(number("other_clusters"));
  const std::string currency = currency_of(store);
  const UnixTime now = call.billing.time().now();
  const server::Visibility visibility = server::visibility_of(call.caller);
  const std::string wanted = lowercase(call.request["account"]);
  const std::set<std::string> asked_for = with_ancestors(tree, tree.subtrees_of({wanted}));
  const Strings coordinated = tree.subtrees_of(visibility.coordinated);
  std::set<std::string> visible = with_ancestors(tree, visibility.member_of);
  visible.merge(with_ancestors(tree, coordinated));
  size_t unbounded_jobs = 0;
  bool is_nested = false;
  for (const auto& [account, balance] : all) {
    if ((!wanted.empty() && !asked_for.contains(account)) ||
        !(visibility.shows_all_charges || visible.contains(account)))
      continue;
    const bool sees_all = visibility.shows_all_charges || contains(coordinated, account);
    const auto shown = [&](Money amount) { return sees_all ? amount.text(2) : ""; };
    table.rows.push_back({account, shown(balance.granted), shown(balance.charged),
                          shown(balance.running), shown(balance.queued),
                          balance.available().text(2), currency});
    if (has_other_clusters) table.rows.back().push_back(shown(balance.elsewhere));
    unbounded_jobs += sees_all ? balance.unbounded_jobs : 0;
    is_nested |= balances_over(all, tree, account).size() > 1;
  }
  if (table.rows.empty()) {
    table.notes.emplace_back(
        "None of the accounts that you asked for and may see has had a grant, so there is no "
        "balance.");
    return table;
  }
  table.notes.push_back(
      followed == 0 ? "stewardd has not read Slurm's accounting yet."
                    : fmt::format("Charges are as of {}, and include those of sub-accounts.",
                                  with_age(followed, now)));
  table.notes.push_back(
      forecast->time == 0
          ? "The queue has not been read yet, so running and queued jobs are left out."
          : fmt::format("Running and queued jobs count with the most that they may cost, as of {}.",
                        with_age(forecast->time, now)));
  if (has_other_clusters)
    table.notes.push_back(fmt::format(
        "This is the balance on cluster {}. The last column is what the other clusters have taken, "
        "or may take, from the grants to all clusters.",
        store.cluster()));
  if (is_nested)
    table.notes.emplace_back(
        "A job must fit the balance of its account, and of each account above it.");
  if (unbounded_jobs > 0)
    table.notes.push_back(fmt::format(
        "Jobs with no time limit ({}) count with what they have used.", unbounded_jobs));
  if (visibility.own_uid) add_cancellations(store, *visibility.own_uid, now, table);
  table.notes.emplace_back(
      "This is Steward's balance, which never decays. Slurm's own limits, such as "
      "GrpTRESMins, are separate: see sshare.");
  return table;
}

Table status(const Call& call) {
  const Status found = call.billing.status();
  return {.columns = {{"followed_until"},
                      number("runs"),
                      number("running"),
                      number("outbox"),
                      {"trouble"}},
          .rows = {{time_if_any(found.followed), std::to_string(found.charged_runs),
                    std::to_string(found.open_runs), std::to_string(found.outbox),
                    join(found.problems, "; ")}},
          .shows_failure = !found.problems.empty()};
}

}  // namespace steward::billing
