#include "server/fleet/history/outages.h"

#include <map>
#include <ranges>

#include "server/fleet/boot_time.h"
#include "server/fleet/history/schema.h"
#include "server/fleet/reasons.h"

namespace steward::fleet {
namespace {

struct StoredOutage : NodeOutage {
  int64_t id = 0;
};

std::vector<StoredOutage> select_outages(Store& store, std::string_view condition,
                                         Store::Values values) {
  values.emplace(values.begin(), store.cluster());
  const Store::Rows rows = store.query(
      fmt::format("SELECT node, began, ended, is_down, reason, uid, id FROM fleet_outages "
                  "WHERE cluster = ? AND {} ORDER BY node, began, id",
                  condition),
      values);
  std::vector<StoredOutage> outages;
  while (rows->next())
    outages.push_back({{rows->text(0), rows->integer(1), rows->integer(2), rows->integer(3) != 0,
                        rows->text(4), static_cast<uint32_t>(rows->integer(5))},
                       rows->integer(6)});
  return outages;
}

void add_outage(Store& store, const NodeOutage& outage) {
  store.run(
      "INSERT INTO fleet_outages (cluster, node, began, ended, is_down, reason, uid) VALUES (?, ?, "
      "?, ?, ?, ?, ?)",
      {store.cluster(), outage.node, outage.began, outage.ended, int64_t{outage.is_down ? 1 : 0},
       outage.reason, int64_t{outage.reason_uid}});
}

void end_outage(Store& store, const StoredOutage& outage, UnixTime time) {
  store.run("UPDATE fleet_outages SET ended = ? WHERE id = ?",
            {std::max(time, outage.began), outage.id});
}

std::string stored_reason(std::string_view reason) { return plain_reason(printable(reason)); }

void record_state(Store& store, const NodeRecord& node, const StoredOutage* open, UnixTime now) {
  if (!node.is_out()) {
    if (open != nullptr) end_outage(store, *open, now);
    return;
  }
  NodeOutage outage{node.name,    std::min(node.reason_time, now), 0,
                    node.is_down, stored_reason(node.reason),      node.reason_uid};
  // The node may have been resumed and drained again. Slurm also renews the time during a reboot.
  const bool is_renewed = open != nullptr && outage.began > open->began &&
                          node.reason.find(" : reboot ") == std::string::npos;
  if (open != nullptr && open->reason == outage.reason && !is_renewed) {
    // A node that is drained keeps its reason when it goes down.
    if (!node.is_down || open->is_down || node.reason.find(" : reboot ") != std::string::npos)
      return;
    outage.began = now;
  }
  const UnixTime earliest =
      open != nullptr
          ? open->began
          : store.integer("SELECT max(ended) FROM fleet_outages WHERE cluster = ? AND node = ?",
                          {store.cluster(), node.name});
  outage.began = outage.began == 0 ? now : std::max(outage.began, earliest);
  if (open != nullptr) end_outage(store, *open, outage.began);
  add_outage(store, outage);
}

void record_boots(Store& store, const Inventory& inventory, UnixTime now) {
  constexpr UnixTime kLongestJump = 60;
  std::map<std::string, UnixTime> known;
  for (const Store::Rows rows = store.query(
           "SELECT node, boot_time FROM fleet_boots WHERE cluster = ?", {store.cluster()});
       rows->next();)
    known[rows->text(0)] = rows->integer(1);
  std::vector<Store::Values> changed;
  std::vector<NodeEvent> reboots;
  for (const NodeRecord& node : inventory.nodes) {
    const UnixTime before = known[node.name];
    if (node.boot_time == 0 || std::abs(node.boot_time - before) <= kBootTimeJitter) continue;
    changed.push_back({store.cluster(), node.name, node.boot_time});
    const bool is_recent = now - node.boot_time < kLongestJump;
    if (before != 0 && node.boot_time > before + (is_recent ? 0 : kLongestJump))
      reboots.push_back({node.name, node.boot_time, NodeEvent::Kind::reboot});
  }
  store.run_for_rows(R"(INSERT INTO fleet_boots VALUES {}
      ON CONFLICT (cluster, node) DO UPDATE SET boot_time = excluded.boot_time)",
                     {}, changed);
  add_events(store, reboots);
}

/// slurmdbd also begins a new record when only the node's state changes.
std::vector<NodeOutage> joined_by_reason(std::vector<NodeOutage> outages) {
  std::ranges::sort(outages, {},
                    [](const NodeOutage& each) { return std::tie(each.node, each.began); });
  std::vector<NodeOutage> joined;
  for (NodeOutage& outage : outages) {
    outage.reason = stored_reason(outage.reason);
    if (!joined.empty() && is_continued_by(joined.back(), outage) &&
        joined.back().reason == outage.reason) {
      joined.back().ended = outage.ended;
    } else {
      joined.push_back(std::move(outage));
    }
  }
  return joined;
}

void merge_outage(Store& store, const NodeOutage& exact) {
  const std::vector<StoredOutage> overlapping =
      select_outages(store, "node = ? AND began <= ? AND (ended = 0 OR ended >= ?)",
                     {exact.node, exact.ended, exact.began});
  for (const StoredOutage& known : std::views::reverse(overlapping)) {
    if (known.reason != exact.reason || (known.began == exact.ended && exact.began < exact.ended))
      continue;
    if (known.ended > exact.ended) end_outage(store, known, exact.ended);
    return;
  }
  for (const StoredOutage& known : overlapping) {
    if (known.began < exact.began && known.ended == 0) return;
    if (known.began < exact.began && known.ended > exact.began)
      end_outage(store, known, exact.began);
  }
  add_outage(store, exact);
}

}  // namespace

void record_nodes(Store& store, const Inventory& inventory, UnixTime now) {
  std::map<std::string, StoredOutage> open;
  for (StoredOutage& outage : select_outages(store, "ended = 0", {})) open[outage.node] = outage;
  for (const NodeRecord& node : inventory.nodes) {
    const auto own = open.extract(node.name);
    record_state(store, node, own ? &own.mapped() : nullptr, now);
  }
  for (const auto& [removed, outage] : open) end_outage(store, outage, now);
  record_boots(store, inventory, now);
}

void merge_outages(Store& store, std::vector<NodeOutage> from_slurmdbd, UnixTime polled) {
  for (const NodeOutage& outage : joined_by_reason(std::move(from_slurmdbd))) {
    if (outage.ended != 0 && outage.ended < polled) merge_outage(store, outage);
  }
}

std::vector<NodeOutage> read_outages(Store& store, const std::string& node, UnixTime since,
                                     UnixTime until) {
  constexpr std::string_view kInTime = "began <= ? AND (ended = 0 OR ended >= ?)";
  const std::vector<StoredOutage> found =
      node.empty()
          ? select_outages(store, kInTime, {until, since})
          : select_outages(store, fmt::format("node = ? AND {}", kInTime), {node, until, since});
  return {found.begin(), found.end()};
}

bool is_continued_by(const NodeOutage& earlier, const NodeOutage& later) {
  return earlier.node == later.node && (earlier.ended == 0 || later.began <= earlier.ended);
}

}  // namespace steward::fleet
