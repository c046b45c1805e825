#include "server/client/costs.h"

#include "core/base/json.h"

namespace steward::billing {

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

RunCosts ask_for_costs(const http::Client& stewardd, CostQuery query) {
  for (RunCosts all;;) {
    RunCosts page = RunCosts::deserialize(
        stewardd.ask(CostQuery::kPath, query.serialized(), std::chrono::seconds(2)));
    const bool is_last = page.by_run.size() < CostQuery::kRunsOnAPage;
    all.currency = std::move(page.currency);
    all.by_run.merge(page.by_run);
    if (is_last) return all;
    query.after = all.by_run.rbegin()->first;
  }
}

}  // namespace steward::billing
