#include "server/usage/weekly_summary.h"

#include "server/notify/announced.h"
#include "server/usage/notices.h"
#include "server/usage/schema.h"
#include "server/usage/waste_table.h"

namespace steward::usage {
namespace {

/// A large user wastes more than a small one even with good jobs, and cannot do much about it.
bool deserves_summary(const Waste& waste) {
  constexpr int64_t kHour = 3600;
  const auto is_much = [](int64_t unused, int64_t reserved, int64_t least) {
    return unused >= least && unused * 2 >= reserved;
  };
  return is_much(waste.unused_cpu_seconds, waste.cpu_seconds, 100 * kHour) ||
         is_much(waste.unused_gpu_seconds, waste.gpu_seconds, 10 * kHour) ||
         is_much(waste.unused_memory_seconds, waste.memory_seconds, int64_t{10'000} * 1024 * kHour);
}

}  // namespace

void post_weekly_summaries(Store& usage, StoreWriter& outbox, const Settings& settings,
                           const std::string& currency, UnixTime now) {
  constexpr int kFirstMinute = 8 * 60;
  constexpr size_t kJobsListed = 3;
  const Day this_monday = Day::of(now).plus_days(-weekday_of(now));
  if (settings.users_in_weekly_summary == 0 || Coverage::read(usage).latest < this_monday.start() ||
      (weekday_of(now) == 0 && minute_of_day(now) < kFirstMinute))
    return;
  const Day monday = this_monday.plus_days(-7);
  const std::string item = "week " + monday.text();
  bool is_posted = false;
  outbox.write([&](Store& store) {
    is_posted = time_announced(store, notify::Topic::waste, item).has_value();
  });
  if (is_posted) return;

  const RunFilter all = RunFilter::visible(usage, {.shows_all_charges = true}, {});
  const WasteQuery week{.since = monday.start(), .before = this_monday.start(), .limit = SIZE_MAX};
  std::vector<notify::Notice> notices;
  for (const auto& [user, waste] : rank_waste(usage, all, week, {}).rows) {
    if (!deserves_summary(waste) || notices.size() >= settings.users_in_weekly_summary) continue;
    RunFilter own = all;
    own.add(R"("user" = ?)", {user});
    WasteRanking jobs = rank_waste(usage, own,
                                   {.by = WasteQuery::By::job,
                                    .since = week.since,
                                    .before = week.before,
                                    .limit = kJobsListed},
                                   {});
    jobs.currency = currency;
    notices.push_back(weekly_notice(user, monday, jobs));
  }
  outbox.write([&](Store& store) {
    for (const notify::Notice& notice : notices) post(store, settings.notify, notice, now);
    add_announced(store, notify::Topic::waste, {item}, now);
  });
}

}  // namespace steward::usage
