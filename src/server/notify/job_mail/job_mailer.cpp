#include "server/notify/job_mail/job_mailer.h"

#include <unistd.h>

#include "core/base/log.h"
#include "core/os/unix_users.h"
#include "server/notify/announced.h"

namespace steward::notify {
namespace {

constexpr size_t kEventsInAQuery = 500;  // slurmdbd's time grows with their square.
/// The controller sends its records every few seconds, so an earlier query would be wasted.
constexpr Milliseconds kDelayOfRecords = std::chrono::seconds(10);
/// After this many intervals, a mail is sent with whatever is known.
constexpr int kIntervalsToWait = 10;
constexpr int64_t kLeastSecondsToWait = 20;
constexpr int64_t kSecondsToRemember = 7 * 24 * 3600;

std::optional<JobEvent> read_event(const std::string& path) {
  const std::string text = read_file(path, size_t{1} << 20);
  try {
    return JobEvent::deserialize(text);
  } catch (const Error& error) {
    log::error("{} is damaged, and is renamed: {}", path, error.what());
    checked(rename(path.c_str(), (path + ".damaged").c_str()), "cannot rename", path);
    return std::nullopt;
  }
}

/// Slurm reports a time limit or a dependency for each task, even if it was asked for one mail.
std::string item_of(const std::string& path, const JobEvent& event) {
  if (!event.is_whole_array || ends_a_run(event)) return std::string(name_in(path));
  return fmt::format("array {} {} {}", event.label(), event["UID"], event["MAIL_TYPE"]);
}

bool are_charged(const JobHistories& jobs) {
  return std::ranges::all_of(
      jobs, [](const JobHistory& job) { return job.latest().start == 0 || job.latest().cost; });
}

/// By the number that users see.
std::map<uint32_t, std::vector<JobRecord>> records_by_number(slurm::Client& slurm,
                                                             const std::vector<JobId>& ids) {
  std::map<uint32_t, std::vector<JobRecord>> found;
  for (JobRecord& record : slurm.connect()->records_of(ids)) {
    if (record.user.empty()) record.user = user_name_or_number(record.uid);
    found[record.place().first].push_back(std::move(record));
  }
  return found;
}

std::vector<NodeRecord> nodes_if_known(slurm::Client& slurm) {
  try {
    return slurm.inventory().nodes;
  } catch (const Error&) {
    return {};  // The report then counts CPUs in place of cores.
  }
}

}  // namespace

void JobMailer::round(const Settings& settings) {
  Strings paths;
  for (const std::string& spool : sources_.spools) {
    try {
      std::ranges::move(events_in_spool(spool), std::back_inserter(paths));
    } catch (const Error&) {
      // A stewardd that is not SlurmUser cannot read the spools, and may not need to.
      if (settings.sends(Topic::job)) throw;
    }
  }
  if (!paths.empty() && !settings.sends(Topic::job))
    throw Error("job mail waits in {}, because no destination has the topic job",
                directory_of(paths[0]));
  for (size_t first = 0; first < paths.size(); first += kEventsInAQuery)
    mail(std::span(paths).subspan(first, std::min(kEventsInAQuery, paths.size() - first)),
         settings);

  // Every file that was posted has been removed by now.
  const UnixTime now = time_.now();
  if (std::abs(now - last_cleanup_) < 3600) return;
  writer_.write(
      [&](Store& store) { remove_announced_before(store, Topic::job, now - kSecondsToRemember); });
  last_cleanup_ = now;
}

void JobMailer::mail(std::span<const std::string> paths, const Settings& settings) {
  std::vector<Pending> all;
  for (const std::string& path : paths) {
    if (auto event = read_event(path)) all.push_back({path, *std::move(event)});
  }
  const auto age_of = [&](const Pending& each) { return std::abs(time_.now() - each.event.time); };
  std::vector<Pending*> ended;
  for (Pending& each : all) {
    if (!ends_a_run(each.event) || !slurm_.settings().has_accounting) {
      each.notice = notice_of(each.event, {});
    } else if (age_of(each) >= std::min(kDelayOfRecords, settings.interval).count() / 1000) {
      ended.push_back(&each);
    }
  }
  const int64_t patience =
      std::max(kIntervalsToWait * settings.interval.count() / 1000, kLeastSecondsToWait);
  for (Pending* each : ended) each->is_overdue = age_of(*each) >= patience;
  try {
    if (!ended.empty()) add_reports(ended);
    report_error_.clear();
  } catch (const Error& error) {
    report_error_.report(fmt::format("job mail lacks its reports: {}", error.what()));
  }
  for (Pending* each : ended) {
    if (each->is_overdue && !each->notice) each->notice = notice_of(each->event, {});
  }
  std::erase_if(all, [](const Pending& each) { return !each.notice; });
  if (!all.empty()) post_and_remove(all, settings);
}

void JobMailer::add_reports(const std::vector<Pending*>& all) {
  std::vector<JobId> ids;
  ids.reserve(all.size());
  for (const Pending* each : all) ids.push_back(each->event.id);
  auto records = records_by_number(slurm_, ids);
  const std::vector<NodeRecord> nodes = nodes_if_known(slurm_);
  for (Pending* each : all) {
    JobHistories jobs = jobs_of(each->event, records[each->event.id.number]);
    if (jobs.empty()) continue;
    const std::string currency = sources_.add_costs ? sources_.add_costs(jobs) : "";
    if (!each->is_overdue && !(have_ended(jobs) && (currency.empty() || are_charged(jobs))))
      continue;
    each->notice = notice_of(
        each->event, sources_.report(std::move(jobs), each->event.is_whole_array, nodes, currency));
  }
}

void JobMailer::post_and_remove(const std::vector<Pending>& all, const Settings& settings) {
  Items items;
  for (const Pending& each : all) items.insert(item_of(each.path, each.event));
  writer_.write([&](Store& store) {
    Items done = announced_among(store, Topic::job, items);
    for (const Pending& each : all) {
      if (!done.insert(item_of(each.path, each.event)).second) continue;
      if (const Notice& notice = each.notice.value(); !notice.recipients.empty()) {
        post(store, settings, notice, each.event.time);
      } else {
        log::info("job {} gets no mail, because {} is not an address", each.event.label(),
                  excerpt(each.event.recipients));
      }
    }
    add_announced(store, Topic::job, items, time_.now());
  });
  for (const Pending& each : all) {
    if (unlink(each.path.c_str()) < 0)
      throw Error(
          "cannot remove {}: {}. stewardd must run as SlurmUser, and its unit needs that directory "
          "in ReadWritePaths=",
          each.path, errno_text(errno));
  }
}

}  // namespace steward::notify
