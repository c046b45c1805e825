#include "metrics/snapshot.h"

namespace steward::metrics {
namespace {

template <class Value>
void hide_all_of(Source<Value>& source) {
  source.is_hidden = true;
  source.value.reset();
}

template <class Value, class Change>
void edit(Source<Value>& source, const Change& change) {
  if (source.value) change(*source.value);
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
  edit(jobs, [&](QueueCensus& queue) {
    if (hidden.jobs || hidden.users) queue.by_user.clear();
    if (hidden.jobs || hidden.accounts) queue.by_account.clear();
    if (hidden.partitions) queue.by_partition.clear();
  });
  edit(nodes, [&](NodeCensus& census) {
    if (!hidden.partitions) return;
    census.cpus_by_partition.clear();
    for (NodeRecord& node : census.nodes) node.partitions.clear();
  });
  edit(associations, [&](Associations& all) {
    if (hidden.jobs || hidden.users || hidden.usage) all.users.clear();
    if (hides_usage) all.fair_share_by_account.clear();
  });
  edit(billing, [&](Books& books) {
    if (hides_usage) books.by_account.clear();
  });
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
