#include "server/usage/usage_service.h"

#include "core/model/measurement_format.h"
#include "core/os/addresses.h"
#include "server/billing/budget_file.h"
#include "server/notify/announced.h"
#include "server/usage/schema.h"
#include "server/usage/weekly_summary.h"

namespace steward::usage {
namespace {

constexpr int64_t kSecondsInADay = 24 * 3600;
/// Slow work, such as loading all nodes, is done once in this many batches: every ten minutes.
constexpr int kBatchesInALongRound = 10;

}  // namespace

UsageService::UsageService(Storage& storage, Settings settings, Recorder::Billing billing,
                           StoreWriter& outbox, feed::Feed& feed, feed::Problems& problems,
                           slurm::Client& slurm, const TimeSource& time)
    : storage_(storage),
      currency_(billing.currency),
      outbox_(outbox),
      feed_(feed),
      problems_(problems),
      local_(slurm.settings()),
      writer_(storage.guarded_writer(usage_schema())),
      shared_(*writer_, addresses_of_host, time),
      recorder_(shared_, std::move(billing), problems),
      idle_watch_(shared_, outbox, slurm) {
  shared_.settings.set(std::move(settings));
  feed.add("usage", *this);
  feed.add(recorder_);
  maintaining_.emplace("usage-upkeep", [this] { return maintain(); });
}

void UsageService::reconfigure(Settings settings) {
  shared_.settings.set(std::move(settings));
  feed_.poll_now(*this);
  maintaining_->wake();
}

/// An agent reports a finished job at its next sample.
Milliseconds UsageService::delay_of_last_reports() const {
  constexpr std::chrono::seconds kTimeToSend(10);
  return shared_.settings.get()->interval + kTimeToSend;
}

void UsageService::take_batch(const http::Signed& request) {
  AgentBatch batch = read_agent_batch(request.text);
  shared_.nodes.require_agent(request, batch.node, local_.slurmd_user,
                              shared_.settings.get()->checks_address);
  for (const NodeReport& report : batch.reports) {
    if (report.node != batch.node)
      throw Error("node {} may not report for {}", batch.node, excerpt(report.node));
  }
  shared_.reports.add(std::move(batch.reports));
}

AccountTree UsageService::accounts() const {
  const auto tree = shared_.accounts.get();
  return tree ? *tree : AccountTree();
}

std::string UsageService::find_runs(const server::Visibility& visibility,
                                    const RunQuery& query) const {
  const std::unique_ptr<Store> reader = storage_.reader(usage_schema());
  Store& store = *reader;
  std::string page;
  store.transaction([&] {
    // Like sstat, this shows a running job only to its owner and to operators.
    for (auto& [id, reports] :
         shared_.reports.find(store, {query.job_ids.begin(), query.job_ids.end()})) {
      for (NodeReport& report : reports) {
        if (!query.wants_series) report.series.clear();
        if (visibility.shows_all_charges || (report.uid && report.uid == visibility.own_uid))
          page += RunPage::line_of(report);
      }
    }
    const RunFilter filter = RunFilter::visible(
        store, visibility, visibility.coordinated.empty() ? AccountTree() : accounts());
    const bool has_more = write_runs(store, filter, query, page);
    const Coverage coverage = Coverage::read(store);
    page += RunPage::line_of(RunPage::Heading{coverage.earliest, coverage.latest,
                                              visibility.shows_all_charges, has_more, currency_});
  });
  return page;
}

std::optional<uint32_t> UsageService::owner_of_array(uint32_t array_id) const {
  return usage::owner_of_array(*storage_.reader(usage_schema()), array_id);
}

WasteRanking UsageService::rank(const server::Visibility& visibility,
                                const WasteQuery& query) const {
  const std::unique_ptr<Store> store = storage_.reader(usage_schema());
  const AccountTree tree = accounts();
  if (!query.account.empty() && !tree.parents.empty() &&
      !tree.parents.contains(lowercase(query.account)))
    throw Error("Slurm has no account {}", excerpt(query.account));
  WasteRanking ranking;
  store->transaction([&] {
    ranking = rank_waste(*store, RunFilter::visible(*store, visibility, tree), query, tree);
  });
  ranking.currency = currency_;
  return ranking;
}

WasteByRun UsageService::waste_of(std::span<const JobRecord> runs) const {
  return stored_waste(*storage_.reader(usage_schema()), runs);
}

Milliseconds UsageService::on_poll(feed::Poll& poll) {
  const auto settings = shared_.settings.get();
  problems_.report("usage nodes", [&] {
    const Clock::time_point now = shared_.time.steady();
    if (nodes_loaded_ && !shared_.nodes.has_refused() &&
        now - *nodes_loaded_ < kBatchesInALongRound * settings->batch_interval())
      return;
    shared_.nodes.update(poll.inventory());
    shared_.tariff.set(poll.tariff());
    nodes_loaded_ = now;
  });
  problems_.report("usage actions", [&] { idle_watch_.round(poll); });
  return nodes_loaded_ ? settings->batch_interval() : settings->interval;
}

Milliseconds UsageService::maintain() {
  const auto settings = shared_.settings.get();
  const Milliseconds long_round = kBatchesInALongRound * settings->batch_interval();
  problems_.report("usage upkeep", [&] {
    shared_.reports.checkpoint(long_round);
    const Clock::time_point now = shared_.time.steady();
    if (last_upkeep_ && now - *last_upkeep_ < long_round) return;
    remove_old_data(*settings);
    const std::unique_ptr<Store> store = storage_.reader(usage_schema());
    store->transaction([&] {
      post_weekly_summaries(*store, outbox_, *settings, currency_, shared_.time.now());
      write_recent_uses(*store);
    });
    last_upkeep_ = now;
  });
  return settings->batch_interval();
}

void UsageService::remove_old_data(const Settings& settings) {
  const UnixTime now = shared_.time.now();
  UnixTime oldest = 0;
  writer_->write([&](Store& store) {
    // This is the earlier of the two if the clock has jumped ahead.
    const UnixTime trusted_now = std::min(now, Coverage::read(store).latest);
    oldest = trusted_now - std::chrono::duration_cast<std::chrono::seconds>(settings.keep).count();
    ReportStore::remove_abandoned(store, trusted_now - 7 * kSecondsInADay);
  });
  for (bool has_more = true; has_more;)
    writer_->write([&](Store& store) { has_more = remove_old_series(store, oldest); });
  outbox_.write([&](Store& store) {
    remove_announced_before(store, notify::Topic::waste, now - 90 * kSecondsInADay);
  });
}

void UsageService::write_recent_uses(Store& store) {
  constexpr int64_t kDaysOfRecentUse = 14;
  const std::string text =
      recent_uses(store, shared_.time.now() - kDaysOfRecentUse * kSecondsInADay).serialized();
  make_directory(storage_.directory());
  billing::replace_private_file(fmt::format("{}/{}", storage_.directory(), RecentUses::kFileName),
                                text, local_.slurm_user);
}

}  // namespace steward::usage
