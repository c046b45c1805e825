#pragma once

#include "support.h"

namespace steward::testing {

/// A module whose function for both submissions and updates has this body, on its second line.
inline std::string module(std::string_view body) {
  return fmt::format(
      "local function run(job_desc, part_list)\n{}\nend\n"
      "return {{slurm_job_submit = run, slurm_job_modify = run}}",
      body);
}

/// Modules a, b, c... in a directory, between whatever `rules` has around "LUA". Tests that are not
/// about time get plenty, as the machine may be busy.
inline Site with_modules(const Strings& bodies, std::string_view keys = "timeout: 30s",
                         std::string rules = "LUA") {
  ConfigFiles::Contents files;
  for (char name = 'a'; const std::string& body : bodies) {
    files[fmt::format("d/{}.lua", name)] = module(body);
    files["d/"] += fmt::format("{}.lua/", name++);
  }
  rules.replace(rules.find("LUA"), 3, fmt::format("- {{use: lua, directory: d, {}}}", keys));
  return Site(rules, files);
}

inline std::vector<policy::Outcome> outcomes(const Result& result) {
  std::vector<policy::Outcome> all;
  all.reserve(result.decision.steps.size());
  for (const policy::Step& step : result.decision.steps) all.push_back(step.outcome);
  return all;
}

inline constexpr const char* kAppend =
    "job_desc.comment = (job_desc.comment or '') .. 'x' return 0";
inline constexpr const char* kReject = "slurm.log_user('no') return 2002";

}  // namespace steward::testing
