#include "server/notify/job_mail/job_mailer.h"

#include <unistd.h>

#include "core/base/log.h"
#include "core/os/unix_users.h"
#include "core/os/worker.h"
#include "server/notify/announced.h"

namespace steward::notify {
namespace {

constexpr size_t kEventsInAQuery = 500;  // slurmdbd's time grows with their square.
/// The controller sends its records every few seconds, so an earlier query would be wasted.
constexpr Milliseconds kDelayOfRecords = std::chrono::seconds(10);
/// After this many intervals, a mail is sent with whatever is known.
constexpr int kIntervalsToWait = 10;
constexpr Milliseconds kLeastWait = std::chrono::seconds(20);
/// Older mail is of no use, and there may be months of it.
constexpr int64_t kSecondsToKeep = 5 * 24 * 3600;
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

bool are_charged(const JobHistories& jobs) {
  return std::ranges::all_of(
      jobs, [](const JobHistory& job) { return job.latest().start == 0 || job.latest().cost; });
}

std::vector<NodeRecord> nodes_if_known(slurm::Client& slurm) {
  try {
    return slurm.inventory().nodes;
  } catch (const Error&) {
    return {};  // The report then counts CPUs in place of cores.
  }
}

}  // namespace

std::string JobMailer::Pending::array_event() const {
  if (!event.is_whole_array) return "";
  const std::string type = event["MAIL_TYPE"];
  const std::string name =
      fmt::format("array {} {} {}", event.label(), event["UID"], type == "Failed" ? "Ended" : type);
  // An array ends again if a task is requeued later.
  return ends_a_run(event) ? fmt::format("{} {}", name, last_end != 0 ? last_end : event.time / 300)
                           : name;
}

void JobMailer::round(const Settings& settings) {
  slurmdbd_error_.clear();
  spool_error_.clear();
  Strings paths;
  for (const std::string& spool : sources_.spools) {
    try {
      std::ranges::move(events_in_spool(spool), std::back_inserter(paths));
    } catch (const Error& error) {
      // A stewardd that is not SlurmUser cannot read the spools, and may not need to.
      if (settings.sends(Topic::job)) spool_error_ = error.what();
    }
  }
  if (!paths.empty() && !settings.sends(Topic::job))
    throw Error("job mail waits in {}, because no destination has the topic job",
                directory_of(paths[0]));
  for (size_t first = 0; first < paths.size(); first += kEventsInAQuery)
    mail(std::span(paths).subspan(first, std::min(kEventsInAQuery, paths.size() - first)),
         settings);

  if (!spool_error_.empty()) throw Error("{}", spool_error_);
  if (!slurmdbd_error_.empty()) throw Error("job mail lacks its reports: {}", slurmdbd_error_);
  const UnixTime now = time_.now();
  if (std::abs(now - last_cleanup_) < 3600) return;
  writer_.write(
      [&](Store& store) { remove_announced_before(store, Topic::job, now - kSecondsToRemember); });
  last_cleanup_ = now;
}

/// By both clocks, so that a jump of the system's clock discards nothing.
bool JobMailer::is_too_old(const JobEvent& event) const {
  const auto running = std::chrono::floor<std::chrono::seconds>(time_.steady() - steady_start_);
  return std::min<UnixTime>(time_.now(), started_ + running.count()) - event.time > kSecondsToKeep;
}

/// An earlier report may cover nearly the whole run, and still lack the memory that ended the job.
bool JobMailer::are_measured(const JobHistories& jobs) const {
  if (!sources_.delay_of_measurements) return true;
  UnixTime last_end = 0;
  for (const JobHistory& job : jobs) {
    for (const StepRecord& step : job.latest().steps) last_end = std::max(last_end, step.end);
  }
  return std::chrono::seconds(time_.now() - last_end) >= sources_.delay_of_measurements();
}

std::vector<JobMailer::Pending> JobMailer::read_new(std::span<const std::string> paths) {
  Items posted;
  for (const std::string& path : paths) posted.emplace(name_in(path));
  writer_.write([&](Store& store) { posted = announced_among(store, Topic::job, posted); });
  std::vector<Pending> all;
  size_t too_old = 0;
  for (const std::string& path : paths) {
    try {
      if (posted.contains(std::string(name_in(path)))) {
        remove(path);
      } else if (auto event = read_event(path); event && is_too_old(*event)) {
        too_old += remove(path) ? 1 : 0;
      } else if (event) {
        all.push_back({path, *std::move(event)});
      }
    } catch (const Error& error) {
      spool_error_ = error.what();
    }
  }
  if (too_old > 0)
    log::error("discarded the mail for {} of more than five days ago",
               counted(too_old, "job event"));
  return all;
}

void JobMailer::mail(std::span<const std::string> paths, const Settings& settings) {
  const auto patience = std::max<Milliseconds>(kIntervalsToWait * settings.interval, kLeastWait);
  std::vector<Pending> simple;
  std::vector<Pending> ended;
  for (Pending& each : read_new(paths)) {
    const std::chrono::seconds age(std::abs(time_.now() - each.event.time));
    each.is_overdue = age >= patience;
    if (!ends_a_run(each.event) || !slurm_.settings().has_accounting) {
      each.notice = notice_of(each.event, {});
      simple.push_back(std::move(each));
    } else if (age >= std::min(kDelayOfRecords, settings.interval)) {
      ended.push_back(std::move(each));
    }
  }
  post_ready(simple, settings);
  try {
    if (!ended.empty() && slurmdbd_error_.empty()) add_reports(ended, patience / 2);
  } catch (const Error& error) {
    slurmdbd_error_ = error.what();
  }
  for (Pending& each : ended) {
    if (each.is_overdue && !each.notice) each.notice = notice_of(each.event, {});
  }
  std::erase_if(ended, [](const Pending& each) { return !each.notice; });
  post_ready(ended, settings);
}

/// libslurm waits for a quarter of an hour for a slurmdbd that hangs, so another thread asks.
JobMailer::Records JobMailer::query(std::vector<JobId> ids, Milliseconds timeout) {
  const auto has_answered_within = [&](Milliseconds time) {
    return answer_.wait_for(time) == std::future_status::ready;
  };
  if (answer_.valid() && !has_answered_within({})) throw Error("slurmdbd does not answer");
  const auto task = std::make_shared<std::packaged_task<Records()>>(
      [&slurm = slurm_, wanted = std::move(ids)] { return slurm.connect()->records_of(wanted); });
  answer_ = task->get_future();
  start_detached("job-records", size_t{8} << 20, [task] { (*task)(); });
  if (!has_answered_within(timeout)) throw Error("slurmdbd does not answer");
  return answer_.get();
}

void JobMailer::add_reports(std::vector<Pending>& all, Milliseconds timeout) {
  std::vector<JobId> ids;
  ids.reserve(all.size());
  for (const Pending& each : all) ids.push_back(each.event.id);
  std::map<uint32_t, Records> by_number;
  for (JobRecord& record : query(std::move(ids), timeout)) {
    if (record.user.empty()) record.user = user_name_or_number(record.uid);
    by_number[record.place().first].push_back(std::move(record));
  }
  const std::vector<NodeRecord> nodes = nodes_if_known(slurm_);
  for (Pending& each : all) {
    JobHistories jobs = jobs_of(each.event, by_number[each.event.id.number]);
    if (jobs.empty()) continue;
    const std::string currency = sources_.add_costs ? sources_.add_costs(jobs) : "";
    const bool is_final =
        have_ended(jobs) && (currency.empty() || are_charged(jobs)) && are_measured(jobs);
    if (!is_final && !each.is_overdue) continue;
    if (sources_.add_measurements) sources_.add_measurements(jobs);
    for (const JobHistory& job : jobs) each.last_end = std::max(each.last_end, job.latest().end);
    each.notice = notice_of(
        each.event, sources_.report(std::move(jobs), each.event.is_whole_array, nodes, currency));
  }
}

void JobMailer::post_ready(const std::vector<Pending>& all, const Settings& settings) {
  if (all.empty()) return;
  Items items;
  for (const Pending& each : all)
    items.insert({std::string(name_in(each.path)), each.array_event()});
  items.erase("");
  writer_.write([&](Store& store) {
    Items done = announced_among(store, Topic::job, items);
    for (const Pending& each : all) {
      if (each.event.is_whole_array && !done.insert(each.array_event()).second) continue;
      if (const Notice& notice = each.notice.value(); !notice.recipients.empty()) {
        post(store, settings, notice, each.event.time);
      } else {
        log::info("job {} gets no mail, because {} is not an address", each.event.label(),
                  excerpt(each.event.recipients));
      }
    }
    add_announced(store, Topic::job, items, time_.now());
  });
  for (const Pending& each : all) remove(each.path);
}

bool JobMailer::remove(const std::string& path) {
  if (unlink(path.c_str()) == 0) return true;
  spool_error_ = fmt::format(
      "cannot remove files from {}: {}. stewardd must run as SlurmUser, and its unit needs that "
      "directory in ReadWritePaths=",
      directory_of(path), errno_text(errno));
  return false;
}

}  // namespace steward::notify
