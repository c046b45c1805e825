// Tells a submitter when their recent jobs of the same name used far less than this one asks for.
// It changes and rejects nothing. The figures come from stewardd's snapshot.
#include <cmath>

#include "core/base/size.h"
#include "core/config/service_settings.h"
#include "core/model/job_quantities.h"
#include "core/model/right_size.h"
#include "policy/engine/rule.h"

namespace steward::policy {
namespace {

std::string memory_advice(const Job& job, const JobSize& size, const RecentUse& use) {
  const std::optional<Memory> asked = memory_request(job.spec());
  if (!asked || asked->mebibytes == 0) return "";
  constexpr std::array<std::string_view, 3> kOptions{"--mem", "--mem-per-cpu", "--mem-per-gpu"};
  const std::array<uint64_t, 3> parts{size.nodes, size.cpus, size.gpus};
  const auto per = static_cast<size_t>(asked->per);
  const uint64_t on_node = std::max<uint64_t>(parts.at(per) / std::max<uint64_t>(size.nodes, 1), 1);
  const Number enough = smaller_memory(asked->mebibytes, static_cast<double>(use.mebibytes_on_node),
                                       static_cast<double>(on_node));
  if (!enough) return "";
  return fmt::format(
      "used at most {0} of memory on a node, and this one asks for {1}={2}. Try {1}={3}.",
      mebibytes_text(use.mebibytes_on_node), kOptions.at(per), mebibytes_text(asked->mebibytes),
      mebibytes_text(*enough));
}

std::string cpu_advice(const JobSize& size, const Partition& partition, const RecentUse& use) {
  const uint64_t threads = std::max<uint64_t>(partition.largest_node().cpus_per_core, 1);
  // A GPU job is rarely limited by its cores.
  if (size.gpus > 0 || !has_too_many_cores(size.cpus / threads, use.busy_cpus)) return "";
  return fmt::format("kept at most {:.1f} CPUs busy, and this one asks for {}. Try {:.0f}.",
                     use.busy_cpus, size.cpus, std::max(std::ceil(use.busy_cpus - 0.05), 1.0));
}

std::string time_advice(const Job& job, const RecentUse& use) {
  const Number asked = job.spec().time_limit;
  const Number enough = asked ? shorter_minutes(*asked, use.seconds) : Number();
  if (!enough) return "";
  return fmt::format("ran for at most {}, and shorter jobs start sooner. Try --time={}.",
                     counted(static_cast<uint64_t>(use.seconds + 59) / 60, "minute"),
                     format_minutes(*enough));
}

class Advise final : public Rule {
 public:
  Advise(const Yaml& /*settings*/, ConfigFiles& files)
      : file_(
            fmt::format("{}/{}", ServiceSettings::state_directory(files), RecentUses::kFileName)) {}

  void declare(Needs& needs) const override { needs.recent_use_file = file_; }

  void amend(Draft& job) const override {
    const std::optional<RecentUse>& use = job.context().recent_use;
    if (!use || job.is_update() || job.is_component() || job.partitions().empty()) return;
    const Partition& partition = *job.partitions().front();
    const JobSize size =
        requested_size(job.spec(), partition, job.time_limit(partition), RangeEnd::smallest);
    const std::string cpus = cpu_advice(size, partition, *use);
    // With fewer CPUs the job may take longer, and gets less memory if it asks for memory per CPU.
    const bool has_memory_per_cpu = job.spec().min_mem_per_cpu.has_value();
    Strings lines{
        size.gpus > 0 && use->had_only_idle_gpus
            ? "never used their GPUs. Check that the program can use them, or ask for none."
            : "",
        cpus.empty() || !has_memory_per_cpu ? memory_advice(job, size, *use) : "",
        cpus.empty() ? time_advice(job, *use) : cpus};
    std::erase(lines, "");
    std::string subject =
        fmt::format("Your last {} jobs named {}", use->runs, excerpt(text_of(job.spec().name)));
    for (const std::string& line : lines)
      job.tell_user(fmt::format("{} {}", std::exchange(subject, "They"), line));
  }

 private:
  std::string file_;
};

}  // namespace

extern const RuleType kAdvise{.name = "advise",
                              .keys = "",
                              .make = make_rule<Advise>,
                              .only_amends = true,
                              .at_most_once = true};

}  // namespace steward::policy
