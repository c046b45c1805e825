#include "policy/runtime/reservations.h"

namespace steward::policy {

void Reservations::count(const Reservation& reservation, Money amount) {
  Reserved& reserved = funds_.reserved[reservation.account];
  const bool is_older = funds_.budget && reservation.time < funds_.budget->time;
  (is_older ? reserved.before_snapshot : reserved.since_snapshot) += amount;
  if (reserved.before_snapshot <= Money() && reserved.since_snapshot <= Money())
    funds_.reserved.erase(reservation.account);
}

void Reservations::add(int64_t time, const std::string& account, Money amount) {
  count(reservations_.emplace_back(Reservation{time, account, amount}), amount);
}

void Reservations::expire(int64_t time) {
  for (; !reservations_.empty() && reservations_.front().time < time; reservations_.pop_front())
    count(reservations_.front(), -reservations_.front().amount);
}

void Reservations::adopt(std::shared_ptr<const Budget> budget) {
  if (budget) expire(budget->recent_since);
  funds_ = {std::move(budget)};
  for (const Reservation& reservation : reservations_) count(reservation, reservation.amount);
}

}  // namespace steward::policy
