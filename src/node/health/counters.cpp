#include "node/health/counters.h"

#include "core/base/json_row.h"
#include "core/base/log.h"
#include "node/health/check.h"
#include "node/health/node_state.h"

namespace steward {

template <>
constexpr auto kColumns<health::Counters::History> =
    std::tuple(&health::Counters::History::value, &health::Counters::History::read,
               &health::Counters::History::rises);

}  // namespace steward

namespace steward::health {

Counters::Counters(const std::string& name, bool may_save, double now)
    : may_save_(may_save), now_(now) {
  const std::string file = fmt::format("counters-{}-{}", checked_node(), name);
  path_ = fmt::format("{}/{}", NodeState::directory(), file);
  lock_ = NodeState::lock(file);
  try {
    if (const std::string text = NodeState::load(path_); !text.empty())
      histories_ = from_row<decltype(histories_)>(text);
  } catch (const Error& error) {
    log::error("{} is damaged, so its counts start again: {}", path_, error.what());
  }
  // Those are from before a reboot.
  std::erase_if(histories_, [&](const auto& entry) { return entry.second.read > now_ + 60; });
}

Counters::~Counters() {
  if (may_save_) NodeState::save(path_, row_of(histories_));
}

uint64_t Counters::rise(const std::string& counter, uint64_t value, Milliseconds window) {
  constexpr double kMostEntries = 50;
  const double seconds = std::chrono::duration<double>(window).count();
  History& history =
      histories_.try_emplace(fmt::format("{} {}", counter, seconds), History{value, now_})
          .first->second;
  auto& rises = history.rises;
  if (value < history.value) rises.clear();
  // After a long time with no reading, only a part of the growth is within the window.
  const double share = seconds / std::max(now_ - history.read, seconds);
  const auto amount =
      static_cast<uint64_t>(static_cast<double>(value - std::min(value, history.value)) * share);
  if (amount > 0) {
    if (rises.empty() || now_ - rises.back().first > seconds / kMostEntries)
      rises.emplace_back(now_, 0);
    rises.back().second += amount;
  }
  history.value = value;
  history.read = now_;
  std::erase_if(rises, [&](const auto& each) { return each.first <= now_ - seconds; });
  uint64_t sum = 0;
  for (const auto& [time, each] : rises) sum += each;
  return sum;
}

uint64_t Counters::minutes_with(const std::string& condition, bool holds_now, Milliseconds window) {
  History& history = histories_[condition];
  history.read = now_;
  auto& minutes = history.rises;
  if (holds_now && (minutes.empty() || now_ - minutes.back().first >= 60))
    minutes.emplace_back(now_, 1);
  const double oldest = now_ - std::chrono::duration<double>(window).count();
  std::erase_if(minutes, [&](const auto& each) { return each.first <= oldest; });
  return minutes.size();
}

}  // namespace steward::health
