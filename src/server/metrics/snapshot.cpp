#include "server/metrics/snapshot.h"

namespace steward::metrics {
namespace {

template <class Value>
void hide_all_of(Source<Value>& source) {
  source.is_hidden = true;
  source.value.reset();
}

void hide_in(QueueCensus& queue, const Privacy& hidden) {
  if (hidden.jobs || hidden.users) queue.by_user.clear();
  if (hidden.jobs || hidden.accounts) queue.by_account.clear();
  if (hidden.partitions) queue.by_partition.clear();
}

void hide_partitions_in(NodeCensus& census) {
  census.cpus_by_partition.clear();
  for (NodeRecord& node : census.nodes) node.partitions.clear();
}

void hide_in(Books& books, bool hides_cost, bool hides_hours) {
  if (hides_cost && hides_hours) books.by_account.clear();
  for (auto& [name, account] : books.by_account) {
    if (hides_cost) account.cost.reset();
    if (hides_hours) account.cpu_hours = account.gpu_hours = std::nullopt;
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

void Snapshot::hide(const Privacy& privacy, const Settings& settings) {
  const Privacy& shown = settings.revealed;
  hidden = {privacy.jobs && !shown.jobs,
            privacy.nodes && !shown.nodes,
            privacy.partitions && !shown.partitions,
            privacy.usage && !shown.usage,
            privacy.users && !shown.users,
            privacy.accounts && !shown.accounts};
  const bool hides_usage = hidden.usage || hidden.jobs || hidden.accounts;
  if (hidden.jobs && !settings.reveals_job_totals) hide_all_of(jobs);
  if (hidden.nodes) hide_all_of(nodes);
  if (hides_usage) hide_all_of(efficiency);
  if (jobs.value) hide_in(*jobs.value, hidden);
  if (nodes.value && hidden.partitions) hide_partitions_in(*nodes.value);
  // `steward bill` shows users only their own costs, whatever PrivateData says.
  const bool hides_cost = !settings.reveals_cost || hidden.jobs || hidden.accounts;
  if (billing.value) hide_in(*billing.value, hides_cost, hides_usage);
  if (!associations.value) return;
  if (hidden.jobs || hidden.users || hidden.usage) associations.value->users.clear();
  if (hides_usage) associations.value->fair_share_by_account.clear();
}

std::string Snapshot::trouble(UnixTime now) const {
  for (const auto& [name, source] : sources()) {
    if (name != "jobs" && name != "nodes") continue;
    if (source.time == 0) return fmt::format("the {} have not been read yet", name);
    if (!source.is_up || now - source.time > seconds_until_stale())
      return fmt::format("the {} were last read {} seconds ago", name, now - source.time);
  }
  return "";
}

}  // namespace steward::metrics
