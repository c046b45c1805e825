#include "server/billing/commands/choose_run.h"

#include <ctime>

#include "core/base/error.h"
#include "core/base/text.h"
#include "server/billing/times.h"

namespace steward::billing {
namespace {

bool names_time(const std::string& text, UnixTime time) {
  if (text.empty() || text == time_text(time) || text == std::to_string(time)) return true;
  std::tm fields{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S%z", &fields);
  const int64_t offset = fields.tm_gmtoff;
  return rest != nullptr && *rest == '\0' && timegm(&fields) - offset == time;
}

}  // namespace

RunKey choose_run(const std::vector<RunKey>& runs, const std::string& submitted) {
  constexpr size_t kMostShown = 20;
  std::vector<RunKey> matching = runs;
  std::erase_if(matching, [&](const RunKey& run) { return !names_time(submitted, run.submit); });
  if (matching.size() == 1) return matching.front();

  Strings choices;
  for (const RunKey& run : matching.empty() ? runs : matching)
    choices.push_back(exact_time_text(run.submit));
  if (choices.size() > kMostShown) {
    choices.resize(kMostShown);
    choices.emplace_back("another that 'steward bill jobs --csv' lists");
  }
  throw Error("choose a run of job {} with --submitted: {}", runs.at(0).job_id,
              join(choices, " or "));
}

}  // namespace steward::billing
