#include "server/billing/invoices/documents.h"
#include "server/portal/api/routes.h"

namespace steward::portal {
namespace {

/// The first day of the parameter `month`, or of this month.
Day month_in(const Call& call) {
  const std::string text = call.text("month");
  if (text.empty()) return Day::of(call.sources.time.now()).first_of_month();
  const auto month =
      text.size() == std::string_view("2027-03").size() ? Day::parse_first(text) : std::nullopt;
  if (!month) throw Refusal(400, "'month' must be a month such as 2027-03.");
  return *month;
}

/// An operator's are all. Another user's are those that they are in or coordinate, and those above.
std::set<std::string> accounts_of(const Call& call, const AccountTree& tree) {
  std::set<std::string> accounts = tree.with_ancestors(call.visibility.member_of);
  accounts.merge(tree.with_ancestors(call.visibility.coordinated));
  for (const auto& [name, parent] : tree.parents) {
    if (call.visibility.shows_all_charges) accounts.insert(name);
  }
  return accounts;
}

/// Empty without billing.
billing::GroupedTotals totals_of_month(const Call& call, billing::GroupBy group,
                                       const std::string& account) {
  billing::GroupedTotals totals;
  if (call.sources.billing == nullptr) return totals;
  const Day month = month_in(call);
  const std::unique_ptr<Store> store = call.sources.billing->reader();
  store->transaction([&] {
    totals = billing::totals_by(
        *store, {group},
        {call.visibility, account, "", month, month.last_of_month(), store->cluster()});
  });
  return totals;
}

struct Use {
  billing::Totals totals;
  uint64_t running = 0;
  uint64_t waiting = 0;

  void count(const JobRecord& job) { (job.awaits_start() ? waiting : running) += job.count(); }
  void operator+=(const Use& more) {
    totals += more.totals;
    running += more.running;
    waiting += more.waiting;
  }
};

/// Like the charges, the jobs count only as far as they are the caller's own or coordinated.
void for_each_own_job(const Call& call, const std::function<void(const JobRecord&)>& visit) {
  const auto queue = call.queue();
  for (const auto& job : queue->all) {
    if (job->is_active() && call.visibility.shows_charges_of(*job)) visit(*job);
  }
}

void write_use(const Call& call, const Use& use, const JsonMembers& out) {
  const billing::Totals& totals = use.totals;
  out.count("running", use.running);
  out.count("waiting", use.waiting);
  out.object_if(call.sources.billing != nullptr, "month", [&] {
    out.json.key("runs").integer(totals.runs);
    out.json.key("cpu_seconds").integer(totals.cpu_seconds);
    out.count("gpu_seconds",
              totals.runs_with_unknown_gpus == 0 ? Number(totals.gpu_seconds) : Number());
    out.money("cost", totals.charged);
  });
}

void write_waste(const usage::Waste& waste, bool has_money, const JsonMembers& out) {
  out.count("runs", waste.runs);
  out.count("cpu_seconds", waste.cpu_seconds);
  out.count("unused_cpu_seconds", waste.unused_cpu_seconds);
  out.count("gpu_seconds", waste.gpu_seconds);
  out.count("unused_gpu_seconds", waste.unused_gpu_seconds);
  out.count("memory_seconds", waste.memory_seconds);
  out.count("unused_memory_seconds", waste.unused_memory_seconds);
  out.money("cost", has_money ? std::optional(waste.cost) : std::nullopt);
  out.money("wasted", has_money ? std::optional(waste.wasted) : std::nullopt);
}

}  // namespace

std::string visible_account(const Call& call, std::string_view name) {
  std::string account = lowercase(name);
  if (!account.empty() && !accounts_of(call, membership_in(*call.cluster).tree).contains(account))
    throw Refusal(404, "There is no account {} that you may see.", excerpt(name));
  return account;
}

http::Page list_accounts(const Call& call) {
  const AccountTree& tree = membership_in(*call.cluster).tree;
  std::map<std::string, Use> own;
  for (const auto& [names, totals] : totals_of_month(call, billing::GroupBy::account, ""))
    own[names[0]].totals = totals;
  for_each_own_job(call, [&](const JobRecord& job) { own[job.account].count(job); });
  std::map<std::string, Use> sums;
  for (const auto& [account, use] : own) {
    for (const std::string& above : tree.lineage_of(account)) sums[above] += use;
  }
  std::set<Strings> paths;
  for (const std::string& account : accounts_of(call, tree)) {
    const Strings lineage = tree.lineage_of(account);
    paths.emplace(lineage.rbegin(), lineage.rend());
  }
  return json_page([&](const JsonMembers& out) {
    out.text("month", billing::month_text(month_in(call)));
    out.objects("accounts", paths, [&](const Strings& path) {
      out.text("name", path.back());
      out.count("depth", path.size() - 1);
      out.flag("shows_all_users", call.sees_all_of(path.back()));
      write_use(call, sums[path.back()], out);
    });
  });
}

http::Page show_account(const Call& call) {
  const Membership& membership = membership_in(*call.cluster);
  const std::string account = visible_account(call, call.subject);
  const Strings below = membership.tree.subtrees_of({account});
  const std::set<std::string> accounts(below.begin(), below.end());
  std::map<std::string, Use> members;
  for (const auto& [name, users] : membership.users_by_account) {
    for (const std::string& user : users) {
      if (accounts.contains(name) && (call.sees_all_of(name) || user == call.caller.name))
        members[user];
    }
  }
  for (const auto& [names, totals] : totals_of_month(call, billing::GroupBy::user, account)) {
    if (!totals.is_empty()) members[names[0]].totals = totals;
  }
  for_each_own_job(call, [&](const JobRecord& job) {
    if (accounts.contains(job.account)) members[job.user].count(job);
  });
  return json_page([&](const JsonMembers& out) {
    out.text("month", billing::month_text(month_in(call)));
    const Strings lineage = membership.tree.lineage_of(account);
    out.json.key("path").texts({lineage.rbegin(), lineage.rend()});
    out.flag("shows_all_users", call.sees_all_of(account));
    out.objects("members", members, [&](const auto& member) {
      out.text("name", member.first);
      write_use(call, member.second, out);
    });
  });
}

http::Page rank_waste(const Call& call) {
  using usage::WasteQuery;
  WasteQuery query{.by = static_cast<WasteQuery::By>(call.choice("by", WasteQuery::kByNames)),
                   .uid = call.uid(),
                   .account = visible_account(call, call.text("account")),
                   .limit = call.limit()};
  if (const Number days = call.number("days", 1, 366)) {
    query.since = call.sources.time.now() - static_cast<int64_t>(*days) * 24 * 3600;
  } else {
    query.since = month_in(call).start();
    query.before = month_in(call).plus_months(1).start();
  }
  const usage::WasteRanking ranking =
      Call::require(call.sources.usage, "usage").rank(call.visibility, query);
  const bool has_money = !ranking.currency.empty();
  return json_page([&](const JsonMembers& out) {
    out.json.key("total").object([&] { write_waste(ranking.total, has_money, out); });
    out.count("unmeasured_runs", ranking.unmeasured_runs);
    out.objects("worst", ranking.rows, [&](const usage::WasteRanking::Row& row) {
      out.json.key("name").text(row.name);
      write_waste(row.waste, has_money, out);
    });
  });
}

}  // namespace steward::portal
