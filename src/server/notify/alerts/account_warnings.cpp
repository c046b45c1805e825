#include "server/notify/alerts/account_warnings.h"

#include "server/notify/announced.h"

namespace steward::notify {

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
    for (const AccountWarning& warning : warnings) {
      if (!warning.notice || !fresh.contains(warning.key)) continue;
      Notice notice = *warning.notice;
      notice.recipients = nearest_coordinators(coordinators, warning.lineage);
      post(store, settings, notice, now);
    }
    add_announced(store, Topic::budget, fresh, now);
    remove_announced(store, Topic::budget, gone);
  });
}

}  // namespace steward::notify
