#include "server/billing/ledger/spending.h"

#include "server/billing/ledger/validity.h"

namespace steward::billing {

struct Spending::Past {
  Day today;
  Day first_month;
  std::set<Day> months_by_day;  ///< The other months have one sum each.
  std::map<Spender, Money> without_today;
  std::map<Spender, Sums> sums;
};

namespace {

using Spender = Spending::Spender;

/// Calls `add` with each row of a period, and the spender's value in `all`.
template <class Value, class Add>
void add_period(Store& store, int64_t period, std::map<Spender, Value>& all, const Add& add) {
  const Store::Rows row = store.query(
      R"(SELECT account, uid, cluster, charged, "user" FROM totals
         WHERE period = ? AND charged <> 0)",
      {period});
  // A spender's rows usually follow each other.
  for (auto place = all.end(); row->next();) {
    Spender spender{row->text(0), row->integer(1), row->text(2)};
    if (place == all.end() || place->first != spender)
      place = all.try_emplace(std::move(spender)).first;
    add(place->second, Money{row->integer(3)}, *row);
  }
}

void read_sums(Store& store, Spending::Past& past) {
  const auto add = [&](int64_t period, Day day) {
    add_period(store, period, past.sums, [&](Spending::Sums& sums, Money amount, const auto&) {
      if (sums.empty() || sums.back().first != day) sums.emplace_back(day, Money());
      sums.back().second += amount;
    });
  };
  const int64_t last_period = store.integer("SELECT max(period) FROM totals");
  for (Day month = past.first_month; month.number <= last_period; month = month.plus_months(1)) {
    if (!past.months_by_day.contains(month)) {
      add(month.number - 1, month);
      continue;
    }
    for (Day day = month; day <= month.last_of_month(); day = day.next()) {
      if (day != past.today) add(day.number, day);
    }
  }
  for (auto& [spender, sums] : past.sums) {
    for (size_t index = sums.size() - 1; index > 0; --index)
      sums[index - 1].second += sums[index].second;
    sums.shrink_to_fit();
  }
}

bool can_stand_for(const Spending::Past& earlier, const Spending::Past& wanted) {
  return earlier.today == wanted.today && earlier.first_month <= wanted.first_month &&
         std::ranges::includes(earlier.months_by_day, wanted.months_by_day) &&
         earlier.without_today == wanted.without_today;
}

}  // namespace

Money Spending::Charges::since(Day day) const {
  if (day == Validity::kAlways) return ever;
  if (other_days == nullptr) return today;
  const auto found = std::ranges::lower_bound(*other_days, day, {}, &Sums::value_type::first);
  return found == other_days->end() ? today : today + found->second;
}

Spending::Spending(Store& store, const std::set<Day>& days, Day today,
                   std::shared_ptr<const Past> earlier)
    : past_(std::move(earlier)) {
  add_period(store, 0, all_, [](Charges& charges, Money amount, const Store::Cursor& row) {
    charges.ever += amount;
    if (charges.user.empty()) charges.user = row.text(4);
  });
  add_period(store, today.number, all_,
             [](Charges& charges, Money amount, const auto&) { charges.today += amount; });

  Past wanted{today, today.first_of_month(), {today.first_of_month()}};
  for (const Day day : days) {
    if (day == Validity::kAlways) continue;
    wanted.first_month = std::min(wanted.first_month, day.first_of_month());
    if (day.of_month() != 1) wanted.months_by_day.insert(day.first_of_month());
  }
  for (const auto& [spender, charges] : all_) {
    if (charges.ever != charges.today)
      wanted.without_today.emplace_hint(wanted.without_today.end(), spender,
                                        charges.ever - charges.today);
  }
  if (!past_ || !can_stand_for(*past_, wanted)) {
    read_sums(store, wanted);
    past_ = std::make_shared<Past>(std::move(wanted));
  }
  for (const auto& [spender, sums] : past_->sums) all_[spender].other_days = &sums;
}

}  // namespace steward::billing
