// Node features of the form key=value: adds the `defaults` that a job leaves out, and holds jobs
// with certain features to the node counts in `limits`. Notes --network in AdminComment, and allows
// SHARP only in `sharp_partitions`, and not while `sharp_disabled_file` exists.
#include "policy/engine/rule.h"
#include "policy/engine/scope.h"
#include "policy/engine/spreading.h"

namespace steward::policy {
namespace {

/// The characters that separate the features of a --constraint.
constexpr std::string_view kOperators = ",&|*[]()";

struct FeatureLimit {
  std::string feature;
  uint64_t max_nodes;
  Strings exempt_accounts;
};

std::string feature_name(const Yaml& where, std::string name) {
  if (name.find_first_of(kOperators) != std::string::npos || name.find(' ') != std::string::npos) {
    where.fail("'{}' is not a single node feature", printable(name));
  }
  return name;
}

Strings read_defaults(const Yaml& defaults) {
  if (!defaults) return {"mig=off", "gsp=off"};
  Strings features;
  for (const Yaml& entry : defaults.entries())
    features.push_back(feature_name(entry, entry.key() + "=" + entry.text()));
  return features;
}

std::vector<FeatureLimit> read_limits(const Yaml& limits) {
  if (!limits) return {{"mig=on", 1, {}}, {"gsp=on", 16, {"admin"}}};
  std::vector<FeatureLimit> all;
  for (const Yaml& item : limits.items()) {
    item.allow_only({"feature", "max_nodes", "except_accounts"});
    all.push_back({feature_name(item, item["feature"].text()),
                   item["max_nodes"].number(1, 1'000'000),
                   lowercase_all(item["except_accounts"].names())});
  }
  return all;
}

bool mentions(const Text& expression, std::string_view feature) {
  return expression && expression->find(feature) != std::string::npos &&
         contains(split(*expression, kOperators), feature);
}

bool uses_sharp(const JobSpec& job) {
  if (!job.network) return false;
  return std::ranges::any_of(split(*job.network, ","), [](std::string_view item) {
    return lowercase(trim(item)) == "sharp";
  });
}

/// Keeps the user from starting an entry of their own in AdminComment.
std::string without_separators(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    if (letter == ',' || letter == ';') {
      safe += fmt::format("%{:02X}", static_cast<int>(letter));
    } else {
      safe += letter;
    }
  }
  return safe;
}

class GpuFeatures final : public Rule {
 public:
  GpuFeatures(const Yaml& settings, ConfigFiles& files)
      : defaults_(read_defaults(settings["defaults"])),
        limits_(read_limits(settings["limits"])),
        sharp_partitions_(settings["sharp_partitions"].texts_or({"with-sharp", "interactive"})),
        sharp_is_off_(files.is_present(settings["sharp_disabled_file"], "sharp-disabled")) {}

  void declare(Needs& needs) const override {
    for (const FeatureLimit& limit : limits_)
      needs.defaults = needs.defaults || !limit.exempt_accounts.empty();
  }

  void amend(Draft& job) const override {
    if (const auto network = text_of(job.spec().network); !network.empty()) {
      job.annotate(",", "network=" + without_separators(network));
    }
    if (job.is_changing(&JobSpec::features)) add_defaults(job, &JobSpec::features);
    // Slurm uses a preference in place of the constraint, not beside it.
    if (job.is_changing(&JobSpec::prefer) && !text_of(job.spec().prefer).empty())
      add_defaults(job, &JobSpec::prefer);
    if (may_spread_further(job)) keep_from_spreading(job, nodes_allowed(job));
  }

  Verdict judge(const Job& job, const Partition& partition) const override {
    Verdict verdict = uses_sharp(job.spec()) ? judge_sharp(job, partition) : Verdict::accept();
    for (const FeatureLimit& limit : limits_) {
      if (!binds(limit, job)) continue;
      const uint64_t fewest = fewest_nodes(job.spec(), partition);
      const uint64_t nodes = job.spec().max_nodes || fewest <= limit.max_nodes
                                 ? std::max(fewest, most_nodes(job.spec()))
                                 : fewest;
      if (nodes <= limit.max_nodes) continue;
      verdict.add(Verdict::reject("A job with {} may have at most {}, and this one could "
                                  "take {}. Use {}={} with tasks that fit, or drop {}.",
                                  limit.feature, counted(limit.max_nodes, "node"), nodes,
                                  job.option("--nodes", "NumNodes"), limit.max_nodes, limit.feature)
                      .as(Refusal::accounting_policy)
                      .about(limit.feature)
                      .by(std::max(fewest, most_nodes(job.spec())))
                      .anywhere());
    }
    return verdict;
  }

 private:
  static bool binds(const FeatureLimit& limit, const Job& job) {
    return (mentions(job.spec().features, limit.feature) ||
            mentions(job.spec().prefer, limit.feature)) &&
           (limit.exempt_accounts.empty() || !matches_any(limit.exempt_accounts, job.account()));
  }

  void add_defaults(Draft& job, Text JobSpec::* member) const {
    const std::string_view asked = text_of(job.spec().*member);
    const std::vector<std::string_view> features = split(asked, kOperators);
    std::string added;
    for (const std::string_view fallback : defaults_) {
      const std::string_view key = fallback.substr(0, fallback.find('=') + 1);
      if (std::ranges::any_of(features,
                              [&](std::string_view each) { return each.starts_with(key); }))
        continue;
      if (!asked.empty() || !added.empty()) added += '&';
      added += fallback;
    }
    if (added.empty()) return;
    // A count such as `fast*2` must be in brackets when it is combined with other features.
    const bool needs_brackets =
        asked.find('*') != std::string_view::npos && asked.find('[') == std::string_view::npos;
    job.set(member, (needs_brackets ? fmt::format("[{}]", asked) : std::string(asked)) + added);
  }

  uint64_t nodes_allowed(const Job& job) const {
    uint64_t allowed = kUnlimited;
    for (const FeatureLimit& limit : limits_) {
      if (binds(limit, job)) allowed = std::min(allowed, limit.max_nodes);
    }
    return allowed;
  }

  Verdict judge_sharp(const Job& job, const Partition& partition) const {
    const std::string_view remedy =
        job.option("Leave out --network=sharp", "Submit it again without --network=sharp");
    Verdict verdict;
    if (sharp_is_off_) {
      verdict.add(Verdict::reject("SHARP is switched off for now. {}.", remedy)
                      .about("sharp off")
                      .anywhere());
    }
    if (!matches_any(sharp_partitions_, partition.name)) {
      const std::string others =
          sharp_partitions_.empty() ? "" : ", or choose from: " + join(sharp_partitions_, ", ");
      verdict.add(Verdict::reject("SHARP cannot be used in partition {}. {}{}.", partition.name,
                                  remedy, others)
                      .about("sharp"));
    }
    return verdict;
  }

  Strings defaults_;
  std::vector<FeatureLimit> limits_;
  Strings sharp_partitions_;
  bool sharp_is_off_;
};

}  // namespace

extern const RuleType kGpuFeatures{
    "gpu_features", "defaults limits sharp_partitions sharp_disabled_file", make_rule<GpuFeatures>};

}  // namespace steward::policy
