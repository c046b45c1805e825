// In a TPU partition a user's node count means TPUs. Turns it into Slurm nodes, one for each VM,
// and asks for one switch per TPU. The sizes come from `sizes` and from slurm-gcp's `file`.
#include "core/model/arithmetic.h"
#include "policy/engine/rule.h"
#include "policy/rules/tpu_sizes.h"

namespace steward::policy {
namespace {

constexpr uint64_t kNotTpu = 0;
/// The largest count that Slurm's own commands take.
constexpr uint64_t kMostNodes = 2'147'483'647;

class Tpu final : public Rule {
 public:
  Tpu(const Yaml& settings, ConfigFiles& files) : sizes_(read_tpu_sizes(settings, files)) {}

  void amend(Draft& job) const override {
    const Number vms = common_size(job);
    if (!vms) return;
    const bool sets_node_count = job.is_changing(&JobSpec::min_nodes);
    const uint64_t old_vms = sets_node_count ? 1 : size_before(*job.before());
    const uint64_t new_vms = std::max<uint64_t>(*vms, 1);
    if (old_vms != new_vms) {
      if (const Number tpus =
              sets_node_count ? tpus_asked(job.as_sent()) : tpus_held(job.spec(), old_vms)) {
        job.set(&JobSpec::min_nodes, times(*tpus, new_vms));
        job.set(&JobSpec::max_nodes, times(*tpus, new_vms));
        if (new_vms > 1) job.set(&JobSpec::req_switch, *tpus);
      }
    } else if (new_vms > 1 && job.is_changing(&JobSpec::req_switch)) {
      job.set(&JobSpec::req_switch, bins_for(job.spec().min_nodes.value_or(1), new_vms));
    }
    // Slurm gives the longest wait by default only at submission.
    if (job.is_update() && new_vms > 1 && size_before(*job.before()) == 1 &&
        !job.is_changing(&JobSpec::wait4switch))
      job.set(&JobSpec::wait4switch, kUnlimited);
    // A job that moves away from TPUs no longer needs its switch count.
    if (job.is_update() && new_vms == 1 && size_before(*job.before()) > 1)
      job.set(&JobSpec::req_switch, 0);
  }

  Verdict judge(const Job& job, const Partition& partition) const override {
    const auto sizes = sizes_.find(partition.name);
    if (sizes == sizes_.end()) return Verdict::accept();
    if (sizes->second.size() > 1) {
      return Verdict::reject(
                 "The TPU nodesets of partition {} differ in size. Choose another partition, and "
                 "tell the administrators.",
                 partition.name)
          .as(Refusal::partition)
          .about("uneven");
    }
    Verdict verdict;
    if (!common_size(job) && !has_uneven_partition(job)) {
      verdict =
          Verdict::reject("The partitions {} do not have TPUs of one size. Choose one of them.",
                          printable(text_of(job.spec().partition)))
              .as(Refusal::partition)
              .about("mixed")
              .by(job.partitions().size());
    }
    if (const uint64_t vms = *sizes->second.begin(); vms > 1 && !has_uneven_partition(job)) {
      verdict.add(judge_node_count(job, partition, vms));
    }
    return verdict;
  }

 private:
  static Verdict judge_node_count(const Job& job, const Partition& partition, uint64_t vms) {
    const uint64_t least = job.spec().min_nodes.value_or(1);
    const uint64_t most = job.spec().max_nodes.value_or(least);
    if (least == most && least > 0 && least <= kMostNodes && least % vms == 0)
      return Verdict::accept();
    const std::string_view option = job.option("--nodes", "NumNodes");
    std::string_view fault = "this count does not make whole TPUs";
    if (least > kMostNodes) fault = "this count is too large";
    if (least != most) fault = "a range is not allowed: the minimum and maximum must be equal";
    return Verdict::reject(
               "In partition {}, {} counts TPUs of {} nodes each, and {}. For example, use {}=1.",
               partition.name, option, vms, fault, option)
        .as(Refusal::node_count)
        .about("count")
        .by(std::max(least, most));
  }

  /// Nullopt for a range, which is left for judge() to refuse.
  static Number tpus_asked(const JobSpec& sent) {
    if (!sent.min_nodes) return 1;
    return sent.max_nodes.value_or(*sent.min_nodes) == sent.min_nodes ? sent.min_nodes : Number();
  }

  static Number tpus_held(const JobSpec& job, uint64_t vms) {
    const Number nodes = tpus_asked(job);
    return nodes ? bins_for(*nodes, vms) : Number();
  }

  /// Nullopt if the partition's nodesets differ in size.
  Number size_of(std::string_view partition) const {
    const auto sizes = sizes_.find(partition);
    if (sizes == sizes_.end()) return kNotTpu;
    return sizes->second.size() == 1 ? *sizes->second.begin() : Number();
  }

  Number common_size(const Job& job) const {
    const Number size = size_of(job.partitions().front()->name);
    const auto agrees = [&](const Partition* partition) {
      return size_of(partition->name) == size;
    };
    return std::ranges::all_of(job.partitions(), agrees) ? size : Number();
  }

  bool has_uneven_partition(const Job& job) const {
    return std::ranges::any_of(
        job.partitions(), [&](const Partition* partition) { return !size_of(partition->name); });
  }

  /// The Slurm nodes per TPU in the stored job's partition; 1 if it has no TPUs.
  uint64_t size_before(const JobSpec& before) const {
    const std::string_view partitions = text_of(before.partition);
    return std::max<uint64_t>(size_of(partitions.substr(0, partitions.find(','))).value_or(1), 1);
  }

  TpuSizes sizes_;
};

}  // namespace

extern const RuleType kTpu{
    .name = "tpu", .keys = "file sizes", .make = make_rule<Tpu>, .at_most_once = true};

}  // namespace steward::policy
