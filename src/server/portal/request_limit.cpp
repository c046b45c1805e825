#include "server/portal/request_limit.h"

namespace steward::portal {

std::shared_ptr<void> RequestLimit::enter(uint32_t uid) {
  std::unique_lock lock(mutex_);
  Counts& own = by_user_[uid];
  if (all_.waiting == kMostWaiting || own.waiting == kMostWaitingForAUser) return nullptr;
  for (Counts* counts : {&all_, &own}) ++counts->waiting;
  const bool has_turn = has_room_.wait_for(lock, std::chrono::seconds(10), [&] {
    return all_.at_work < kMostAtWork && own.at_work < kMostAtWorkForAUser;
  });
  for (Counts* counts : {&all_, &own}) --counts->waiting;
  if (!has_turn) return nullptr;
  for (Counts* counts : {&all_, &own}) ++counts->at_work;
  return {this, [uid](RequestLimit* limit) { limit->leave(uid); }};
}

void RequestLimit::leave(uint32_t uid) {
  const std::lock_guard lock(mutex_);
  for (Counts* counts : {&all_, &by_user_[uid]}) --counts->at_work;
  has_room_.notify_all();
}

}  // namespace steward::portal
