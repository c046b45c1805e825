#include "server/portal/overview/overview_json.h"

#include <cmath>
#include <numeric>

#include "core/model/json_members.h"
#include "core/model/wait_reason.h"
#include "slurm/api/host_list.h"

namespace steward::portal {
namespace {

using namespace metrics;

template <class Value, class Write>
void write_or_null(JsonWriter& json, std::string_view key, const std::optional<Value>& value,
                   const Write& write) {
  json.key(key);
  value ? json.object([&] { write(*value, json); }) : json.null();
}

void write_utilization(const Utilization& share, JsonWriter& json) {
  json.key("allocated").number(share.allocated);
  json.key("idle").number(share.idle);
  json.key("other").number(share.other);
}

void write_counts(const JobCounts& counts, JsonWriter& json) {
  json.key("running").number(counts.running);
  json.key("suspended").number(counts.suspended);
  json.key("completing").number(counts.completing);
  json.key("eligible").number(counts.eligible);
  json.key("on_hold").number(counts.on_hold);
  json.key("cpus").number(counts.cpus);
  json.key("gpus").number(counts.gpus);
}

/// A list, each item with its key as "name".
template <class Map, class Write>
void write_named(JsonWriter& json, std::string_view key, const Map& items, const Write& write) {
  json.key(key).array(items, [&](const auto& item) {
    json.object([&] {
      json.key("name").text(item.first);
      write(item.second, json);
    });
  });
}

void write_jobs(const QueueSummary& queue, JsonWriter& json) {
  write_counts(queue.all, json);
  json.key("users_running").number(queue.users_running);
  json.key("reasons").array(queue.by_reason, [&](const auto& reason) {
    json.object([&] {
      json.key("name").text(reason.first);
      json.key("jobs").number(reason.second);
      json.key("meaning").text(meaning_of_reason(reason.first));
    });
  });
  write_named(json, "partitions", queue.by_partition,
              [](const QueueSummary::Partition& each, JsonWriter& out) {
                write_counts(each.jobs, out);
                out.key("longest_wait").integer(each.longest_wait);
                each.typical_wait ? out.key("typical_wait").integer(*each.typical_wait)
                                  : out.key("typical_wait").null();
              });
  write_named(json, "accounts", queue.by_account, write_counts);
  write_named(json, "users", queue.by_user, write_counts);
}

void write_out_of_service(const std::vector<NodeRecord>& nodes, const JsonMembers& out) {
  struct Group {
    Strings names;
    UnixTime since = 0;
  };
  std::map<std::pair<NodeClass, std::string>, Group> groups;
  for (const NodeRecord& node : nodes) {
    if (node.is_in_service()) continue;
    Group& group = groups[{node.kind, node.reason}];
    group.names.push_back(node.name);
    if (group.since == 0 || node.reason_time < group.since) group.since = node.reason_time;
  }
  out.objects("out_of_service", groups, [&](const auto& entry) {
    const auto& [key, group] = entry;
    out.text("class", kNodeClassNames.at(static_cast<size_t>(key.first)));
    out.text("reason", key.second);
    out.text("nodes", slurm::compress_hosts(group.names));
    out.count("count", group.names.size());
    out.nonzero("since", group.since);
  });
}

void write_nodes(const NodeSummary& summary, JsonWriter& json) {
  for (size_t index = 0; index < kNodeClassNames.size(); ++index)
    json.key(kNodeClassNames.at(index)).number(summary.by_class.at(index));
  json.key("cpus").object([&] { write_utilization(summary.cpus, json); });
  write_named(json, "gpus", summary.gpus_by_type, write_utilization);
  write_named(json, "partitions", summary.cpus_by_partition, write_utilization);
  write_out_of_service(summary.nodes, {json});
  json.key("list").array(
      summary.nodes, [&](const NodeRecord& node) { json.object([&] { write_node(node, json); }); });
}

void write_efficiency(const EfficiencyByAccount& accounts, JsonWriter& json) {
  write_named(json, "accounts", accounts, [](const Efficiency& each, JsonWriter& out) {
    JsonMembers{out}.real("cpu", each.cpu());
    JsonMembers{out}.real("memory", each.memory());
  });
}

/// To two decimal places, as in a statement.
std::optional<double> in_hours(std::optional<int64_t> seconds) {
  return seconds ? std::optional(std::round(static_cast<double>(*seconds) / 36) / 100)
                 : std::nullopt;
}

void write_billing(const BillingSummary& billing, JsonWriter& json) {
  json.key("currency").text(billing.currency);
  json.key("outbox").number(billing.outbox);
  json.key("has_trouble").boolean(billing.has_problem);
  write_named(json, "accounts", billing.by_account,
              [](const BillingSummary::Account& each, JsonWriter& out) {
                each.cost ? out.key("cost").literal(each.cost->text()) : out.key("cost").null();
                JsonMembers{out}.real("cpu_hours", in_hours(each.cpu_seconds));
                JsonMembers{out}.real("gpu_hours", in_hours(each.gpu_seconds));
              });
}

void write_outcomes(const PolicyCounts::Counts& counts, JsonWriter& json) {
  for (const auto& [outcome, count] : counts.by_outcome) json.key(outcome).number(count);
  json.key("seconds").real(static_cast<double>(counts.nanoseconds) / 1e9);
}

void write_policy(const PolicyCounts& policy, JsonWriter& json) {
  json.key("state").text(policy.state);
  json.key("since").integer(policy.started);
  write_outcomes(policy.decisions, json);
  const JsonMembers out{json};
  out.objects("rules", policy.rules, [&](const auto& rule) {
    const auto& [name, counts] = rule;
    json.key("name").text(name);
    out.text("mode", policy.modes.contains(name) ? policy.modes.at(name) : "");
    write_outcomes(counts, json);
    out.count("edited", counts.edited);
  });
}

double rounded(double value) { return std::round(value * 1e4) / 1e4; }

void merge_smaller_users(Curves& curves) {
  constexpr size_t kNamed = 8;
  std::vector<std::pair<double, std::string>> order;
  for (const auto& [name, values] : curves.series) {
    if (!name.starts_with(':'))
      order.emplace_back(-std::reduce(values.begin(), values.end()), name);
  }
  std::ranges::sort(order);
  for (size_t index = kNamed; index < order.size(); ++index) {
    const std::vector<double> values =
        std::move(curves.series.extract(order[index].second).mapped());
    std::vector<double>& others =
        curves.series.try_emplace(kOtherUsers, values.size()).first->second;
    std::ranges::transform(others, values, others.begin(), std::plus());
  }
}

}  // namespace

void write_node(const NodeRecord& node, JsonWriter& json) {
  json.key("name").text(node.name);
  json.key("class").text(kNodeClassNames.at(static_cast<size_t>(node.kind)));
  json.key("is_in_service").boolean(node.is_in_service());
  json.key("state").text(node.state);
  json.key("partitions").texts(node.partitions);
  json.key("cpus").number(node.usable_cpus);
  json.key("cpus_per_core").number(node.cpus_per_core());
  json.key("allocated_cpus").number(node.allocated_cpus);
  json.key("memory").number(node.memory << 20);
  json.key("allocated_memory").number(node.allocated_memory << 20);
  JsonMembers{json}.real("load", node.load);
  if (node.reason.empty()) return;
  json.key("reason").text(node.reason);
  json.key("since").integer(node.reason_time);
}

std::string cluster_json(const Snapshot& snapshot) {
  std::string text;
  JsonWriter json(text);
  json.object([&] {
    json.key("cluster").text(snapshot.cluster);
    json.key("interval").real(static_cast<double>(snapshot.interval.count()) / 1000);
    json.key("stale_after").integer(snapshot.seconds_until_stale());
    json.key("is_partly_hidden").boolean(snapshot.hidden != Privacy());
    json.key("memory_includes_cache").boolean(snapshot.memory_includes_cache);
    write_named(json, "sources", snapshot.sources(), [](const SourceState& each, JsonWriter& out) {
      out.key("is_up").boolean(each.is_up);
      out.key("is_hidden").boolean(each.is_hidden);
      each.time == 0 ? out.key("time").null() : out.key("time").integer(each.time);
    });
    write_or_null(json, "jobs", snapshot.jobs.value, write_jobs);
    write_or_null(json, "nodes", snapshot.nodes.value, write_nodes);
    write_or_null(json, "efficiency", snapshot.efficiency.value, write_efficiency);
    write_or_null(json, "billing", snapshot.billing.value, write_billing);
    write_or_null(json, "policy", snapshot.policy.value, write_policy);
  });
  return text;
}

std::string curves_json(const Graph& graph, const Period& period, Curves curves, bool is_hidden) {
  if (graph.name == "slurm_user_cores") merge_smaller_users(curves);
  std::string text;
  JsonWriter json(text);
  json.object([&] {
    json.key("graph").text(graph.name);
    json.key("period").text(period.name);
    json.key("is_hidden").boolean(is_hidden);
    json.key("first").integer(curves.first);
    json.key("step").integer(curves.step);
    json.key("known").array(curves.is_known, [&](bool is_known) { json.boolean(is_known); });
    write_named(json, "series", curves.series,
                [&](const std::vector<double>& values, JsonWriter& out) {
                  size_t point = 0;
                  out.key("values").array(values, [&](double value) {
                    curves.is_known[point++] ? out.real(rounded(value)) : out.null();
                  });
                });
    write_named(json, "summary", curves.summaries, [](const SeriesSummary& each, JsonWriter& out) {
      out.key("last").real(rounded(each.last));
      out.key("least").real(rounded(each.least));
      out.key("mean").real(rounded(each.mean));
      out.key("most").real(rounded(each.most));
    });
  });
  return text;
}

}  // namespace steward::portal
