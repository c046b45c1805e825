#pragma once

#include <functional>
#include <map>

#include "core/base/calendar.h"
#include "core/http/client.h"
#include "core/model/job_history.h"

// How jobinfo asks stewardd what runs have cost.
namespace steward::billing {

struct RunCosts {
  using IdAndSubmit = std::pair<int64_t, UnixTime>;

  std::string currency;
  std::map<IdAndSubmit, Money> by_run;  ///< Refunds and corrections included.

  std::string serialized() const;
  static RunCosts deserialize(std::string_view text);
};

/// One user's runs within a range of job ids.
struct CostQuery {
  static constexpr const char* kPath = "/api/v1/bill/costs";
  static constexpr size_t kRunsOnAPage = 20'000;

  uint32_t uid = 0;
  int64_t first_id = 0;
  int64_t last_id = 0;
  UnixTime since = 0;           ///< The earliest submit time.
  RunCosts::IdAndSubmit after;  ///< The last run of the previous page.
  std::string cluster;          ///< Empty for that of the stewardd.

  std::string serialized() const;
  static CostQuery deserialize(std::string_view text);
};

/// One page. Throws if stewardd does not answer.
RunCosts ask_for_costs(const http::Client& stewardd, const CostQuery& query);

/// Gives each charged run its cost, and returns the currency. There must be a job, and all must be
/// of one user.
std::string add_costs(JobHistories& jobs, const std::string& cluster,
                      const std::function<RunCosts(const CostQuery&)>& get_page);

}  // namespace steward::billing
