#include "server/notify/alerts/account_warnings.h"

#include "server/notify/announced.h"

namespace steward::notify {
namespace {

/// Many accounts without a coordinator would flood the administrators, who get their mail.
void post_for_administrators(Store& store, const Settings& settings,
                             const std::vector<Notice>& notices, UnixTime now) {
  Settings single = settings;
  if (notices.size() > 3) {
    const auto is_mail = [](const Route& route) { return route.type == Route::Type::mail; };
    Settings mail = settings;
    std::erase_if(mail.routes, std::not_fn(is_mail));
    std::erase_if(single.routes, is_mail);
    Notice list{
        .topic = Topic::budget,
        .subject = fmt::format("{} warnings about accounts without a coordinator", notices.size())};
    for (const Notice& each : notices) list.paragraphs.push_back(each.subject + '.');
    post(store, mail, list, now);
  }
  for (const Notice& each : notices) post(store, single, each, now);
}

}  // namespace

void announce(const AccountWarnings& warnings, const Settings& settings, StoreWriter& writer,
              slurm::Client& slurm, UnixTime now) {
  Items gone;
  writer.write([&](Store& store) { gone = announced_items(store, Topic::budget); });
  Items fresh;
  for (const AccountWarning& warning : warnings) {
    if (gone.erase(warning.key) == 0) fresh.insert(warning.key);
  }
  if (fresh.empty() && gone.empty()) return;
  const slurm::Coordinators coordinators = slurm.coordinators();
  writer.write([&](Store& store) {
    std::vector<Notice> unowned;
    for (const AccountWarning& warning : warnings) {
      if (!warning.notice || !fresh.contains(warning.key)) continue;
      Notice notice = *warning.notice;
      notice.recipients = nearest_coordinators(coordinators, warning.lineage);
      notice.recipients.empty() ? unowned.push_back(std::move(notice))
                                : post(store, settings, notice, now);
    }
    post_for_administrators(store, settings, unowned, now);
    add_announced(store, Topic::budget, fresh, now);
    remove_announced(store, Topic::budget, gone);
  });
}

}  // namespace steward::notify
