#include "server/notify/alerts/alert.h"

#include <ranges>

#include "core/base/log.h"
#include "core/os/host.h"
#include "server/notify/route_publishers.h"

namespace steward::notify {

Items Grouping::due(Items items, Clock::time_point now, Milliseconds delay) {
  std::erase_if(first_seen_, [&](const auto& seen) { return !items.contains(seen.first); });
  for (const std::string& item : items) first_seen_.try_emplace(item, now);
  if (items.empty()) return {};
  const auto [oldest, newest] = std::ranges::minmax(std::views::values(first_seen_));
  return now - newest >= delay || now - oldest >= 5 * delay ? std::move(items) : Items();
}

void Alert::update(const Settings& settings, const Conditions& conditions) {
  if (!announced_)
    writer_.write([&](Store& store) { announced_ = announced_items(store, topic_); });
  Items gone = announced_.value();
  Items fresh;
  for (const std::string& key : std::views::keys(conditions)) {
    if (gone.erase(key) == 0) fresh.insert(key);
  }
  const bool is_about_nodes = topic_ == Topic::drain || topic_ == Topic::health;
  const Milliseconds delay = is_about_nodes ? settings.node_delay : settings.problem_delay;
  const bool has_news = !fresh.empty();
  fresh = raised_.due(std::move(fresh), time_.steady(), delay);
  gone = cleared_.due(std::move(gone), time_.steady(), delay);
  // While a new condition waits, it is not known whether this is a recovery.
  if (fresh.empty() && (gone.empty() || has_news)) return;

  std::vector<Condition> news;
  for (const std::string& key : fresh) news.push_back(conditions.at(key));
  std::optional<Notice> notice;
  if (!news.empty()) notice = notice_of(topic_, news);
  if (conditions.empty()) notice = notice_of_recovery(topic_);
  announced_.reset();
  writer_.write([&](Store& store) {
    if (notice) post(store, settings, *notice, time_.now());
    add_announced(store, topic_, fresh, time_.now());
    remove_announced(store, topic_, gone);
  });
}

void OutageAlert::update(const Settings& settings, const std::string& error) {
  if (error.empty()) {
    next_attempt_.reset();
    told_.clear();
    return;
  }
  if (!next_attempt_) next_attempt_ = time_.steady() + settings.problem_delay;
  if (time_.steady() < *next_attempt_) return;
  next_attempt_ = time_.steady() + 5 * settings.problem_delay;
  const Notice notice{
      .subject = fmt::format("stewardd on {} cannot use its database", short_host_name()),
      .paragraphs = {error,
                     "Until it can, it charges no run and sends nothing else. It then catches up."},
      .details = {{"database", error}}};
  for (const Route& route : settings.routes) {
    if (!route.topics.contains(notice.topic) || told_.contains(route.name)) continue;
    try {
      send_directly(route, notice, cluster_, time_.now());
      told_.insert(route.name);
    } catch (const Error& failure) {
      log::error("cannot tell {} that the database fails: {}", route.key(), failure.what());
    }
  }
}

}  // namespace steward::notify
