#include "policy/runtime/reservations.h"

#include "core/base/error.h"
#include "core/base/json.h"

namespace steward::policy {
namespace {

/// A time that is further ahead than this means that the clock has been set back.
constexpr int64_t kClockTolerance = 60'000;
/// How long stewardd may take to see a new account. It never sees one that is deleted before then.
constexpr int64_t kNewAccountDelay = 3'600'000;

/// A snapshot adds a job to the accounts above its own only if it knows the job's account.
bool knows_account(const Budget& budget, const Reservations::Reservation& reservation) {
  const Strings& lineage = reservation.lineage;
  return lineage.size() < 2 || budget.tree.parents.contains(lineage.front()) ||
         budget.accounts.contains(lineage.front());
}

}  // namespace

std::string Reservations::to_json(const List& list) {
  std::string text;
  JsonWriter json(text);
  json.array(list, [&](const Reservation& reservation) {
    json.object([&] {
      json.key("time").integer(reservation.time);
      json.key("accounts").texts(reservation.lineage);
      json.key("amount").text(reservation.amount.text());
      json.key("uid").number(reservation.uid);
    });
  });
  return text;
}

Reservations::List Reservations::from_json(std::string_view text) {
  return read_json(text, [](const Json& json) {
    List list;
    for (const Json& each : json)
      list.push_back({each.at("time"), each.at("accounts"), decimal_in<Money>(each.at("amount")),
                      each.value("uid", 0U)});
    return list;
  });
}

bool Reservations::is_in_snapshot(const Reservation& reservation) const {
  if (!funds_.budget) return false;
  const int64_t delay = knows_account(*funds_.budget, reservation) ? 0 : kNewAccountDelay;
  return reservation.time + delay < funds_.budget->recent_since;
}

void Reservations::count(const Reservation& reservation) {
  if (!funds_.budget) return;
  const Budget& budget = *funds_.budget;
  const bool may_be_in_snapshot =
      reservation.time <= budget.time && knows_account(budget, reservation);
  const auto part = may_be_in_snapshot ? &Reserved::before_snapshot : &Reserved::since_snapshot;
  for (const std::string& account : reservation.lineage) {
    if (budget.accounts.contains(account))
      funds_.reserved[{account, std::nullopt}].*part += reservation.amount;
    if (budget.caps.contains(account))
      funds_.reserved[{account, reservation.uid}].*part += reservation.amount;
  }
}

void Reservations::count_all(int64_t now) {
  funds_.reserved.clear();
  const auto count_list = [&](List& list) {
    std::erase_if(list, [&](const Reservation& each) { return is_in_snapshot(each); });
    for (Reservation& reservation : list) {
      if (reservation.time > now + kClockTolerance) reservation.time = now;
      count(reservation);
    }
  };
  count_list(own_);
  for (auto& [process, list] : inherited_) count_list(list);
  std::erase_if(inherited_, [](const auto& entry) { return entry.second.empty(); });
}

void Reservations::add(Reservation reservation) {
  count(own_.emplace_back(std::move(reservation)));
}

void Reservations::adopt(std::shared_ptr<const Budget> budget, int64_t now) {
  funds_.budget = std::move(budget);
  count_all(now);
}

void Reservations::inherit(const std::string& process, List list, int64_t now) {
  inherited_[process] = std::move(list);
  count_all(now);
}

void Reservations::merge_before(int64_t time) {
  List merged;
  std::map<std::pair<Strings, uint32_t>, size_t> places;
  for (Reservation& reservation : own_) {
    const size_t place =
        reservation.time < time
            ? places.try_emplace({reservation.lineage, reservation.uid}, merged.size())
                  .first->second
            : merged.size();
    if (place == merged.size()) {
      merged.push_back(std::move(reservation));
    } else {
      merged[place].time = std::max(merged[place].time, reservation.time);
      merged[place].amount += reservation.amount;
    }
  }
  own_ = std::move(merged);
}

}  // namespace steward::policy
