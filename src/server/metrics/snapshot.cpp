#include "server/metrics/snapshot.h"

namespace steward::metrics {
namespace {

template <class Value>
void hide_all_of(Source<Value>& source) {
  source.is_hidden = true;
  source.value.reset();
}

void hide_in(QueueSummary& queue, const Privacy& hidden) {
  if (hidden.jobs || hidden.users) queue.by_user.clear();
  if (hidden.jobs || hidden.accounts) queue.by_account.clear();
  if (hidden.partitions) queue.by_partition.clear();
}

void hide_partitions_in(NodeSummary& summary) {
  summary.cpus_by_partition.clear();
  for (NodeRecord& node : summary.nodes) node.partitions.clear();
}

void hide_in(BillingSummary& billing, bool hides_cost, bool hides_hours) {
  if (hides_cost && hides_hours) billing.by_account.clear();
  for (auto& [name, account] : billing.by_account) {
    if (hides_cost) account.cost = account.granted = account.available = std::nullopt;
    if (hides_hours) account.cpu_seconds = account.gpu_seconds = std::nullopt;
  }
}

}  // namespace

std::vector<std::pair<std::string_view, SourceState>> Snapshot::sources() const {
  std::vector<std::pair<std::string_view, SourceState>> all{{"jobs", jobs},
                                                            {"nodes", nodes},
                                                            {"scheduler", scheduler},
                                                            {"associations", associations},
                                                            {"efficiency", efficiency},
                                                            {"billing", billing},
                                                            {"policy", policy}};
  std::erase_if(all, [](const auto& source) { return !source.second.is_in_use; });
  return all;
}

void Snapshot::hide(const server::Visibility& visibility) {
  hidden = visibility.hidden;
  const bool hides_usage = !visibility.shows_usage;
  if (!visibility.shows_job_totals) hide_all_of(jobs);
  if (hidden.nodes) hide_all_of(nodes);
  if (hides_usage) hide_all_of(efficiency);
  if (jobs.value) hide_in(*jobs.value, hidden);
  if (nodes.value && hidden.partitions) hide_partitions_in(*nodes.value);
  if (billing.value) hide_in(*billing.value, !visibility.shows_monthly_costs, hides_usage);
  if (!associations.value) return;
  if (hidden.jobs || hidden.users || hidden.usage) associations.value->users.clear();
  if (hides_usage) associations.value->fair_share_by_account.clear();
}

std::string Snapshot::problem(UnixTime now) const {
  for (const auto& [name, source] : sources()) {
    if (name != "jobs" && name != "nodes") continue;
    if (source.time == 0) return fmt::format("the {} have not been read yet", name);
    if (!source.is_up || now - source.time > seconds_until_stale())
      return fmt::format("the {} were last read {} seconds ago", name, now - source.time);
  }
  return "";
}

Snapshot Publication::for_monitoring() const {
  Snapshot shown = whole;
  shown.hide(server::visibility_of({}, privacy, settings.revealed));
  return shown;
}

server::Visibility Publication::visibility_of(const server::Identity& viewer) const {
  return server::visibility_of(viewer, privacy,
                               settings.is_public() ? settings.revealed : server::Revealed());
}

Snapshot Publication::for_viewer(const server::Identity& viewer) const {
  Snapshot shown = whole;
  shown.hide(visibility_of(viewer));
  return shown;
}

}  // namespace steward::metrics
