#include "server/billing/budget_warnings.h"

namespace steward::billing {
namespace {

struct Warner {
  const std::string& account;
  const Balance& balance;
  const AccountTree& tree;
  const std::string& currency;
  Day today;
  notify::AccountWarnings& warnings;

  std::string amount(Money money) const {
    return fmt::format("{} {}", in_cents(money).text(2), currency);
  }

  /// The warnings of one kind come from the most urgent to the least, and only the first is sent.
  void add(const std::string& key, bool is_first,
           const std::function<notify::Notice()>& make) const {
    warnings.push_back({fmt::format("{} {}", key, account), tree.lineage_of(account)});
    if (!is_first) return;
    notify::Notice& notice = warnings.back().notice.emplace(make());
    notice.topic = notify::Topic::budget;
    notice.details["account"] = account;
    notice.paragraphs.push_back(
        fmt::format("'steward bill balance --account {}' shows the present figures.", account));
  }

  notify::Notice notice_of_use(const GrantPeriod& sum, int percent) const {
    Facts facts{{"Granted", amount(sum.granted)},
                {"Used", amount(sum.granted - sum.left())},
                {"Left", amount(sum.left())}};
    const auto runs_out =
        percent < 100 ? balance.periods.runs_out(balance.daily_use, false) : std::nullopt;
    if (runs_out) facts.push_back({"Runs out", runs_out->text() + ", at the present rate"});
    return {
        .subject = fmt::format("Account {} has used {}% of its allocation", account, percent),
        .paragraphs =
            {"The figures include its sub-accounts, and leave out running and queued jobs."},
        .tables = {facts},
        .details = {
            {"event", "used"}, {"percent", std::to_string(percent)}, {"left", sum.left().text(2)}}};
  }

  void check_use(Day first_day) const {
    const GrantPeriod sum = balance.periods.sum_on(today).value_or(GrantPeriod());
    if (sum.granted <= Money()) return;
    for (bool is_first = true; const int percent : {100, 80}) {
      if (sum.left().units > sum.granted.units / 100 * (100 - percent)) continue;
      add(fmt::format("used {} {} {}", percent, sum.granted.text(), first_day.text()),
          std::exchange(is_first, false), [&] { return notice_of_use(sum, percent); });
    }
  }

  notify::Notice notice_of_expiry(Day last_day, Money left) const {
    const Money after = balance.periods.sum_on(last_day.next()).value_or(GrantPeriod()).left();
    return {.subject = fmt::format("An allocation of account {} expires after {}", account,
                                   last_day.text()),
            .paragraphs =
                {"Its unused money is then lost. A job is charged on the day on which it ends."},
            .tables = {{{"Last day", last_day.text()},
                        {"Unused", amount(left)},
                        {"Available afterwards", amount(after)}}},
            .details = {{"event", "expiry"}, {"until", last_day.text()}, {"left", left.text(2)}}};
  }

  /// `period` is the sum of those with the same last day.
  void check_expiry(const GrantPeriod& period) const {
    if (period.left() <= Money()) return;
    for (bool is_first = true; const int days : {7, 30}) {
      // A monthly grant always expires within 30 days.
      if (today.days_until(period.last) > days || period.first.days_until(period.last) < 2 * days)
        continue;
      add(fmt::format("expiry {} {}", days, period.last.text()), std::exchange(is_first, false),
          [&] { return notice_of_expiry(period.last, period.left()); });
    }
  }
};

}  // namespace

notify::AccountWarnings budget_warnings(const Balances& balances, const AccountTree& tree,
                                        const std::string& cluster, const std::string& currency) {
  notify::AccountWarnings warnings;
  const Day today = balances.today();
  for (const auto& [payer, balance] : balances.all()) {
    if (payer.is_cap()) continue;
    Day newest;
    std::map<Day, GrantPeriod> by_last_day;
    for (const GrantPeriod& period : balance.periods.all()) {
      if (period.first > today || period.last < today || !period.covers(cluster)) continue;
      newest = std::max(newest, period.first);
      GrantPeriod& sum =
          by_last_day.try_emplace(period.last, GrantPeriod{period.first, period.last})
              .first->second;
      sum.first = std::min(sum.first, period.first);
      sum.granted += period.left();
    }
    const Warner warner{payer.account, balance, tree, currency, today, warnings};
    warner.check_use(newest);
    for (const auto& [day, period] : by_last_day) warner.check_expiry(period);
  }
  return warnings;
}

}  // namespace steward::billing
