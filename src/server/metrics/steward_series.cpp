#include "core/model/health_notes.h"
#include "server/metrics/exposition.h"

namespace steward::metrics {
namespace {

using Type = Exposition::Type;

void add_sources(const Snapshot& snapshot, Exposition& out) {
  out.by("source", "steward_source_up", "Whether the last reading worked", snapshot.sources(),
         &SourceState::is_up);
  out.by("source", "steward_source_last_success_timestamp_seconds",
         "When the last reading that worked was made", snapshot.sources(), &SourceState::time);
}

void add_jobs(const QueueSummary& queue, Exposition& out) {
  out.begin("steward_jobs", "Jobs that have not ended; on_hold is held, dependent or deferred");
  out.add({{"state", "running"}}, queue.all.running);
  out.add({{"state", "suspended"}}, queue.all.suspended);
  out.add({{"state", "completing"}}, queue.all.completing);
  out.add({{"state", "eligible"}}, queue.all.eligible);
  out.add({{"state", "on_hold"}}, queue.all.on_hold);
  out.by("reason", "steward_pending_jobs", "Pending jobs by Slurm's reason", queue.by_reason,
         std::identity());
  out.by("partition", "steward_partition_longest_wait_seconds",
         "The longest wait among the jobs that are eligible to start", queue.by_partition,
         &QueueSummary::Partition::longest_wait);
  out.by("partition", "steward_partition_typical_wait_seconds",
         "The median wait of the jobs that started in the last hour", queue.by_partition,
         &QueueSummary::Partition::typical_wait);
  out.by("account", "steward_account_gpus_running", "GPUs of running jobs", queue.by_account,
         &JobCounts::gpus);
}

void add_nodes(const NodeSummary& summary, Exposition& out) {
  out.begin("steward_nodes", "Nodes, each in one state");
  for (size_t index = 0; index < summary.by_class.size(); ++index)
    out.add({{"state", kNodeClassNames.at(index)}}, summary.by_class.at(index));
  out.begin("steward_gpus",
            "GPUs by type; other is the free GPUs of nodes that are out of service");
  for (const auto& [type, share] : summary.gpus_by_type) {
    out.add({{"type", type}, {"state", "allocated"}}, share.allocated);
    out.add({{"type", type}, {"state", "idle"}}, share.idle);
    out.add({{"type", type}, {"state", "other"}}, share.other);
  }
  std::map<std::string, uint64_t> by_check;
  out.begin("steward_node_drained_since_timestamp_seconds",
            "When a drained or down node got this reason");
  for (const NodeRecord& node : summary.nodes) {
    if (node.is_out()) out.add({{"node", node.name}, {"reason", node.reason}}, node.reason_time);
    if (const std::string check = failing_check(node); !check.empty()) ++by_check[check];
  }
  out.by("check", "steward_health_failing_nodes", "Nodes that a health check has drained", by_check,
         std::identity());
}

void add_health_warnings(const NodeSummary& summary, Exposition& out) {
  uint64_t invalid = 0;
  uint64_t on_trial = 0;
  for (const NodeRecord& node : summary.nodes) {
    const NodeNotice notice = NodeNotice::read(node.comment);
    invalid += notice.invalid_lines > 0 ? 1 : 0;
    on_trial += notice.trial_lines > 0 ? 1 : 0;
  }
  out.begin("steward_health_warning_nodes",
            "Nodes whose nhc.conf has invalid lines, or new lines that fail");
  out.add({{"kind", "invalid"}}, invalid);
  out.add({{"kind", "trial"}}, on_trial);
}

void add_billing(const BillingSummary& billing, Exposition& out) {
  using Account = BillingSummary::Account;
  const auto add_money = [&](const std::string& name, std::string_view help,
                             std::optional<Money> Account::* member) {
    out.begin(name, help);
    for (const auto& [account, figures] : billing.by_account) {
      if (const std::optional<Money>& amount = figures.*member)
        out.add({{"account", account}, {"currency", billing.currency}},
                static_cast<double>(amount->units) / 1e6);
    }
  };
  add_money("steward_account_month_cost", "What the account has been charged this calendar month",
            &Account::cost);
  add_money("steward_account_granted", "The account's grants that are valid today",
            &Account::granted);
  add_money("steward_account_available", "What is left of them for new jobs", &Account::available);
  out.by("account", "steward_account_month_cpu_seconds", "CPU time allocated this calendar month",
         billing.by_account, &Account::cpu_seconds);
  out.by("account", "steward_account_month_gpu_seconds", "GPU time allocated this calendar month",
         billing.by_account, &Account::gpu_seconds);
  out.single("steward_outbox_messages", "Job reports and notifications that wait to be sent",
             billing.outbox);
  out.single("steward_billing_trouble", "Whether 'steward bill status' shows a problem",
             billing.has_problem);
}

void add_times(const PolicyCounts& policy, const PolicyCounts::Counts& counts,
               std::string_view rule, Exposition& out) {
  const std::pair<std::string_view, std::string_view> label(rule.empty() ? "" : "rule", rule);
  uint64_t sum = 0;
  for (size_t index = 0; index < counts.buckets.size(); ++index) {
    const std::string bound = index < policy.bounds.size()
                                  ? decimal_text(static_cast<int64_t>(policy.bounds[index]), 6)
                                  : "+Inf";
    out.add({label, {"le", bound}}, sum += counts.buckets[index], "_bucket");
  }
  out.add({label}, static_cast<double>(counts.nanoseconds) / 1e9, "_sum");
  out.add({label}, sum, "_count");
}

void add_policy(const PolicyCounts& policy, Exposition& out) {
  out.single("steward_policy_current",
             "0 if the files are broken, and an older policy or none is in force",
             policy.state == "current");
  out.single("steward_policy_log_dropped_total", "Lines missing from the decision log",
             policy.dropped_lines, Type::counter);
  out.begin("steward_policy_decisions_total", "Submissions and updates", Type::counter);
  for (const auto& [answer, count] : policy.decisions.by_outcome)
    out.add({{"answer", answer}}, count);
  out.begin("steward_policy_decision_duration_seconds", "Time in the plugin", Type::histogram);
  add_times(policy, policy.decisions, "", out);
  out.begin("steward_policy_rule_outcomes_total", "Verdicts of each rule, in any mode",
            Type::counter);
  for (const auto& [rule, counts] : policy.rules) {
    for (const auto& [outcome, count] : counts.by_outcome)
      out.add({{"rule", rule}, {"outcome", outcome}}, count);
  }
  out.begin("steward_policy_rule_edits_total", "Jobs that each rule changed", Type::counter);
  for (const auto& [rule, counts] : policy.rules) out.add({{"rule", rule}}, counts.edited);
  out.begin("steward_policy_rule_duration_seconds", "Time in each rule", Type::histogram);
  for (const auto& [rule, counts] : policy.rules) add_times(policy, counts, rule, out);
}

}  // namespace

void add_steward_series(const Snapshot& snapshot, Exposition& out) {
  add_sources(snapshot, out);
  if (const auto* queue = snapshot.jobs.fresh()) add_jobs(*queue, out);
  if (const auto* summary = snapshot.nodes.fresh()) {
    add_nodes(*summary, out);
    add_health_warnings(*summary, out);
  }
  if (const auto* accounts = snapshot.efficiency.fresh()) {
    out.by("account", "steward_account_cpu_efficiency_ratio",
           "Used over reserved, for runs that ended in the last day", *accounts, &Efficiency::cpu);
    out.by("account", "steward_account_memory_efficiency_ratio",
           snapshot.memory_includes_cache
               ? "Used over reserved, for runs that ended in the last day, including the page cache"
               : "Used over reserved, for runs that ended in the last day",
           *accounts, &Efficiency::memory);
  }
  if (const auto* billing = snapshot.billing.fresh()) add_billing(*billing, out);
  if (const auto* policy = snapshot.policy.fresh()) add_policy(*policy, out);
}

}  // namespace steward::metrics
