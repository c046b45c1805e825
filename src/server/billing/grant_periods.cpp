#include "server/billing/grant_periods.h"

namespace steward::billing {
namespace {

auto order_of_use(const GrantPeriod& period) {
  return std::tuple<Day, bool, Day, std::string_view, bool>(
      period.last, period.cluster == kAllClusters, period.first, period.cluster,
      period.is_for_each_user);
}

}  // namespace

GrantPeriods::GrantPeriods(std::span<const Entry> grants, std::string cluster, Day today)
    : cluster_(std::move(cluster)), today_(today) {
  for (const Entry& grant : grants) {
    const auto [from, until, months] = grant.validity;
    if (months == 0) {
      add(grant, from, until);
      continue;
    }
    const Day latest = std::min(until, std::max(from, today.plus_days(kDaysAhead)));
    for (Day first = from; first <= latest; first = first.plus_months(months))
      add(grant, first, grant.validity.end_of_period(first));
  }
  // Only a grant without dates can be a debt. Others that are negative just reduce a period.
  for (GrantPeriod& period : periods_) {
    if (Validity{period.first, period.last} != Validity())
      period.granted = std::max(period.granted, Money());
  }
}

void GrantPeriods::add(const Entry& grant, Day first, Day last) {
  const GrantPeriod period{first, last, grant.run.cluster, grant.run.user == kEachUserName,
                           first > std::max(today_, grant.validity.from)};
  auto place = std::ranges::lower_bound(periods_, order_of_use(period), {}, order_of_use);
  if (place == periods_.end() || order_of_use(*place) != order_of_use(period))
    place = periods_.insert(place, period);
  place->granted += grant.booked;
  const bool lifts_cap =
      !grant.run.user.empty() && grant.booked < Money() && place->granted <= Money();
  if (lifts_cap) periods_.erase(place);
}

bool GrantPeriods::covers_this_cluster() const {
  return std::ranges::any_of(periods_, [&](const auto& each) { return each.covers(cluster_); });
}

bool GrantPeriods::is_shared() const {
  return std::ranges::count(periods_, kAllClusters, &GrantPeriod::cluster) > 0;
}

std::set<Day> GrantPeriods::changes() const {
  std::set<Day> days;
  for (const GrantPeriod& period : periods_) days.insert({period.first, period.last.next()});
  return days;
}

void GrantPeriods::drop_finished() {
  auto kept = periods_.end();
  for (Day since = today_; kept != periods_.begin() && std::prev(kept)->last >= since;)
    since = std::min(since, (--kept)->first);
  periods_.erase(periods_.begin(), kept);
}

std::vector<size_t> GrantPeriods::valid_on(Day day, const std::string& cluster) const {
  std::vector<size_t> own;
  std::vector<size_t> for_each_user;
  for (size_t index = 0; index < periods_.size(); ++index) {
    const GrantPeriod& period = periods_[index];
    if (period.first <= day && day <= period.last && period.covers(cluster))
      (period.is_for_each_user ? for_each_user : own).push_back(index);
  }
  return own.empty() ? for_each_user : own;
}

std::optional<GrantPeriod> GrantPeriods::sum_on(Day day) const {
  std::optional<GrantPeriod> sum;
  for (const size_t index : valid_on(day, cluster_)) {
    if (!sum) sum.emplace();
    sum->granted += periods_[index].granted;
    sum->charged += periods_[index].charged;
    sum->elsewhere += periods_[index].elsewhere;
  }
  return sum;
}

void GrantPeriods::draw(Day day, const std::string& cluster, Money amount) {
  if (amount == Money()) return;
  const bool is_here = cluster == cluster_;
  const std::vector<size_t> valid = valid_on(day, cluster);
  for (const size_t index : valid) {
    GrantPeriod& period = periods_[index];
    const bool takes_all = is_here && index == valid.back();
    const Money part = takes_all ? amount : std::min(amount, std::max(period.left(), Money()));
    (is_here ? period.charged : period.elsewhere) += part;
    amount = amount - part;
  }
}

std::optional<Day> GrantPeriods::runs_out(Money daily, bool is_cap) const {
  GrantPeriods future = *this;
  const Day end = today_.plus_days(kDaysAhead);
  std::set<Day> days = changes();
  days.insert(end);
  for (Day day = today_; day < end; day = *days.upper_bound(day)) {
    const std::optional<GrantPeriod> sum = future.sum_on(day);
    if (!sum && is_cap) continue;
    const Money left = sum ? sum->left() : Money();
    if (left <= Money()) return day;
    if (daily <= Money()) continue;
    const int64_t length = day.days_until(*days.upper_bound(day));
    if (const int64_t paid = left.units / daily.units; paid < length)
      return day.plus_days(static_cast<int>(paid));
    future.draw(day, cluster_, {daily.units * length});
  }
  return std::nullopt;
}

}  // namespace steward::billing
