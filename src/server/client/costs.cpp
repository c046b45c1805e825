#include "server/client/costs.h"

#include <ranges>

#include "core/base/json.h"

namespace steward::billing {
namespace {

CostQuery cost_query_for(const JobHistories& jobs, const std::string& cluster) {
  const auto [first, last] =
      std::ranges::minmax_element(jobs, {}, [](const JobHistory& job) { return job.latest().id; });
  const auto oldest =
      std::ranges::min_element(jobs, {}, [](const JobHistory& job) { return job.runs[0].submit; });
  return {first->latest().uid,
          first->latest().id,
          last->latest().id,
          oldest->runs[0].submit,
          {},
          cluster};
}

/// A run that was resized has a charge for each size.
void add_run_costs(const RunCosts& costs, JobHistory& job) {
  const auto& charges = costs.by_run;
  UnixTime until = job.latest().end + 1;
  if (!job.latest().is_over()) until = std::numeric_limits<UnixTime>::max();
  for (MeasuredRun& run : std::views::reverse(job.runs)) {
    for (auto charge = charges.lower_bound({run.id, run.submit});
         charge != charges.end() && charge->first < std::pair(int64_t{run.id}, until); ++charge)
      run.cost = run.cost.value_or(Money()) + charge->second;
    until = run.submit;
  }
}

}  // namespace

std::string RunCosts::serialized() const {
  Json runs = Json::array();
  for (const auto& [run, cost] : by_run) runs.push_back({run.first, run.second, cost.text()});
  return Json{{"currency", currency}, {"runs", std::move(runs)}}.dump();
}

RunCosts RunCosts::deserialize(std::string_view text) {
  return read_json(text, [](const Json& json) {
    RunCosts costs{json.at("currency")};
    for (const Json& run : json.at("runs"))
      costs.by_run[{run.at(0), run.at(1)}] = decimal_in<Money>(run.at(2));
    return costs;
  });
}

std::string CostQuery::serialized() const {
  return Json{{"uid", uid},     {"first_id", first_id}, {"last_id", last_id},
              {"since", since}, {"after", after},       {"cluster", cluster}}
      .dump();
}

CostQuery CostQuery::deserialize(std::string_view text) {
  return read_json(text, [](const Json& json) {
    return CostQuery{json.at("uid"),   json.at("first_id"), json.at("last_id"),
                     json.at("since"), json.at("after"),    json.value("cluster", "")};
  });
}

RunCosts ask_for_costs(const http::Client& stewardd, const CostQuery& query) {
  return RunCosts::deserialize(
      stewardd.ask(CostQuery::kPath, query.serialized(), std::chrono::seconds(2)));
}

std::string add_costs(JobHistories& jobs, const std::string& cluster,
                      const std::function<RunCosts(const CostQuery&)>& get_page) {
  RunCosts all;
  for (CostQuery query = cost_query_for(jobs, cluster);; query.after = all.by_run.rbegin()->first) {
    RunCosts page = get_page(query);
    const bool is_last = page.by_run.size() < CostQuery::kRunsOnAPage;
    all.currency = std::move(page.currency);
    all.by_run.merge(page.by_run);
    if (is_last) break;
  }
  for (JobHistory& job : jobs) add_run_costs(all, job);
  return all.currency;
}

}  // namespace steward::billing
