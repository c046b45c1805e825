#include "server/client/problems.h"

#include "core/base/json.h"

namespace steward::billing {

std::string serialize_problems(const Strings& problems) {
  return Json(problems).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<Strings> ask_for_problems(const http::Client& stewardd,
                                        std::chrono::seconds timeout) {
  const auto reply = stewardd.try_to_ask(kProblemsPath, "", timeout);
  if (!reply) return std::nullopt;
  return read_json(*reply, [](const Json& json) { return json.get<Strings>(); });
}

}  // namespace steward::billing
