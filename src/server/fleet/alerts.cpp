#include "server/fleet/alerts.h"

#include "core/base/log.h"
#include "server/notify/announced.h"
#include "server/notify/notice.h"

namespace steward::fleet {
namespace {

notify::Notice notice_for(const std::vector<Alert>& alerts) {
  constexpr size_t kMostListed = 100;
  notify::Notice notice{.topic = notify::Topic::fleet, .subject = alerts[0].subject};
  if (alerts.size() > 1) notice.subject += fmt::format(", and {} more", alerts.size() - 1);
  for (const Alert& alert : std::span(alerts).first(std::min(alerts.size(), kMostListed)))
    notice.paragraphs.push_back(fmt::format("{}: {}", alert.subject, alert.text));
  notice.paragraphs.emplace_back(
      "'steward fleet status' shows the present state, and 'steward fleet NODE' a node's history.");
  if (std::ranges::any_of(alerts,
                          [](const Alert& each) { return each.key.starts_with("quarantine"); }))
    notice.paragraphs.emplace_back(
        "A node in quarantine stays drained until you run 'scontrol update NodeName=NODE "
        "State=RESUME'.");
  return notice;
}

}  // namespace

void post_alerts(StoreWriter& outbox, const notify::Settings& settings, std::vector<Alert> alerts,
                 UnixTime now) {
  constexpr auto kTopic = notify::Topic::fleet;
  constexpr int64_t kSecondsRemembered = int64_t{30} * 24 * 3600;
  if (alerts.empty()) return;
  outbox.write([&](Store& store) {
    notify::Items keys;
    std::erase_if(alerts, [&](const Alert& alert) {
      return time_announced(store, kTopic, alert.key) || !keys.insert(alert.key).second;
    });
    if (alerts.empty()) return;
    post(store, settings, notice_for(alerts), now);
    add_announced(store, kTopic, keys, now);
    remove_announced_before(store, kTopic, now - kSecondsRemembered);
  });
  for (const Alert& alert : alerts) log::info("fleet: {}: {}", alert.subject, alert.text);
}

}  // namespace steward::fleet
