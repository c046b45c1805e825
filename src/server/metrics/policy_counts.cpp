#include "server/metrics/policy_counts.h"

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/os/file.h"

namespace steward::metrics {
namespace {

PolicyCounts::Counts counts_in(const Json& json, size_t bounds) {
  PolicyCounts::Counts counts{.edited = json.value("edited", uint64_t{0}),
                              .nanoseconds = json.at("ns"),
                              .buckets = json.at("buckets")};
  if (counts.buckets.size() != bounds + 1)
    throw Error("the policy's statistics have {} buckets for {} bounds", counts.buckets.size(),
                bounds);
  for (const auto& [key, count] : json.items()) {
    if (key != "edited" && key != "ns" && key != "buckets") counts.by_outcome[key] = count;
  }
  return counts;
}

PolicyCounts read_statistics(const Json& json) {
  if (json.value("version", 0) != 1) throw Error("the policy's statistics are not of version 1");
  PolicyCounts counts{.started = json.at("started"),
                      .state = json.at("policy"),
                      .error = json.value("error", ""),
                      .bounds = json.at("bucket_us"),
                      .dropped_lines = json.value("/log/dropped"_json_pointer, uint64_t{0})};
  counts.modes = json.value("modes", counts.modes);
  counts.decisions = counts_in(json.at("decisions"), counts.bounds.size());
  for (const auto& [rule, each] : json.at("rules").items())
    counts.rules[rule] = counts_in(each, counts.bounds.size());
  return counts;
}

}  // namespace

PolicyCounts PolicyCounts::parse(std::string_view text) { return read_json(text, read_statistics); }

std::optional<PolicyCounts> PolicyCounts::read(const std::string& path) {
  if (FileStamp::of(path).error == ENOENT) return std::nullopt;
  return parse(read_file(path, size_t{16} << 20));
}

std::string PolicyCounts::path_of(const std::string& configured, const std::string& slurm_state) {
  const std::string usual = slurm_state + "/steward/policy-stats.json";
  const auto changed = [](const std::string& path) {
    const FileStamp stamp = FileStamp::of(path);
    return std::pair(stamp.changed_seconds, stamp.changed_nanoseconds);
  };
  return configured.empty() || changed(usual) > changed(configured) ? usual : configured;
}

}  // namespace steward::metrics
