// Gives a new job the values in `set` for what it leaves out.
#include "policy/engine/amount.h"
#include "policy/engine/rule.h"
#include "slurm/api/installation.h"

namespace steward::policy {
namespace {

/// Whether the job leaves this quantity unset, and could use a default.
bool lacks(const JobSpec& job, std::string_view name) {
  if (name == "time") return !job.time_limit;
  if (name.ends_with("_per_gpu") && gpu_count(job, 1) == 0) return false;
  if (name == "cpus_per_gpu") return !job.cpus_per_task && !job.cpus_per_tres;
  return !memory_request(job);
}

void give(Draft& job, std::string_view name, uint64_t amount) {
  if (name == "time") job.set(&JobSpec::time_limit, amount);
  if (name == "memory_per_node") job.set(&JobSpec::min_mem_per_node, amount);
  if (name == "memory_per_cpu") job.set(&JobSpec::min_mem_per_cpu, amount);
  if (name == "memory_per_gpu") job.set(&JobSpec::mem_per_tres, slurm::per_gpu(amount));
  if (name == "cpus_per_gpu") job.set(&JobSpec::cpus_per_tres, slurm::per_gpu(amount));
}

class Default final : public Rule {
 public:
  Default(const Yaml& settings, ConfigFiles& /*files*/)
      : account_(settings["set"]["account"].text_or("")),
        qos_(settings["set"]["qos"].text_or("")),
        is_exclusive_(settings["set"]["exclusive"].flag_or(false)) {
    const Yaml values = settings["set"];
    values.allow_only({"time", "memory_per_gpu", "memory_per_cpu", "memory_per_node",
                       "cpus_per_gpu", "account", "qos", "exclusive"});
    if (values.entries().empty()) settings.fail("default needs 'set', as in 'set: {{time: 1h}}'");
    for (const Yaml& entry : values.entries()) {
      if ((entry.key() == "account" && !account_.empty()) ||
          (entry.key() == "qos" && !qos_.empty() && qos_.find(',') == std::string::npos))
        entry.names();
      if (const Quantity* quantity = find_quantity(entry.key()))
        amounts_.emplace_back(*quantity, entry);
    }
  }

  void amend(Draft& job) const override {
    if (job.is_update()) return;
    if (!account_.empty() && text_of(job.spec().account).empty())
      job.set(&JobSpec::account, account_);
    if (!qos_.empty() && text_of(job.spec().qos).empty()) job.set(&JobSpec::qos, qos_);
    if (is_exclusive_ && !job.spec().shared) job.set(&JobSpec::shared, 0);
    for (const Amount& amount : amounts_) {
      if (!lacks(job.spec(), amount.quantity().name)) continue;
      if (const Number value = fitting(amount, job)) give(job, amount.quantity().name, *value);
    }
  }

 private:
  /// A default must not keep the job out of any of its partitions.
  static Number fitting(const Amount& amount, const Job& job) {
    Number least;
    for (const Partition* partition : job.partitions()) {
      const auto there = amount.smallest_in(*partition);
      if (!there) continue;
      uint64_t value = std::max<uint64_t>(static_cast<uint64_t>(*there), 1);
      if (amount.quantity().name == "time") value = std::min(value, partition->max_time);
      least = std::min(least.value_or(value), value);
    }
    // Slurm refuses a limit below --time-min.
    if (least && amount.quantity().name == "time")
      return std::max(*least, job.spec().time_min.value_or(0));
    return least;
  }

  std::vector<Amount> amounts_;
  std::string account_;
  std::string qos_;
  bool is_exclusive_;
};

}  // namespace

extern const RuleType kDefault{
    .name = "default", .keys = "set", .make = make_rule<Default>, .only_amends = true};

}  // namespace steward::policy
