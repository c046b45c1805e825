#include "policy/lua/field_check.h"
#include "support.h"

namespace steward::testing {
namespace {

TEST(FieldCheck, FindsWhatThisSlurmLacks) {
  const Strings found = policy::lua::unknown_fields("f", R"(
    function M.slurm_job_modify(d, r) -- job_desc.in_comment
      if d.time_limit == r.time_limit and d.walltime then d['network'] = "job_desc.quoted" end
      --[[ job_desc.in_block
      ]] return r.num_tasks, job_desc.network == 'x', other.job_desc.inner, slurm.SUCCES, slurm.ERROR
    end
    local function helper(d) return d.anything, job_desc["gpus"] end)");
  Strings starts;
  for (const std::string& each : found) starts.push_back(each.substr(0, each.find(" in Slurm")));
  EXPECT_EQ(starts, (Strings{"f:3: d.walltime does not exist", "f:3: d.network cannot be set",
                             "f:5: r.num_tasks does not exist", "f:5: slurm.SUCCES does not exist",
                             "f:7: job_desc.gpus does not exist"}));
}

TEST(FieldCheck, FollowsTheTablesThroughVariablesLoopsAndCalls) {
  const Strings found = policy::lua::unknown_fields("f", R"(
    local function inner(n, j) return j.walltime, n.anything end
    local function outer(job) return inner({}, job) end
    local function size(any) return any.count end
    function slurm_job_submit(d, parts)
      local same, name = d, d.name
      local alias = d
      for _, part in pairs(parts) do if part.max_time > part.maxtime then return alias.gpus end end
      for _, part in pairs({}) do print(part.anything, name.anything) end
      for _, queued in pairs(slurm.jobs) do print(queued.user_id, queued.uid) end
      print(parts[d.partition].cores, size(d), size({}), outer(d))
    end)");
  Strings starts;
  for (const std::string& each : found) starts.push_back(each.substr(0, each.find(" does not")));
  EXPECT_EQ(starts, (Strings{"f:2: j.walltime", "f:8: part.maxtime", "f:8: alias.gpus",
                             "f:10: queued.uid", "f:11: parts[d.partition].cores"}));
}

TEST(FieldCheck, CodeAfterAShortParameterListIsNotAParameter) {
  for (const char* code : {"function slurm_job_modify() return slurm.SUCCESS end",
                           "function slurm_job_modify(job) slurm.log_info('x') end"})
    EXPECT_EQ(policy::lua::unknown_fields("f", code), Strings{}) << code;
}

}  // namespace
}  // namespace steward::testing
