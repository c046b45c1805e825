#include "server/client/rejections.h"

#include "core/base/json.h"

namespace steward::decisions {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rejection, time, request, rule, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RejectionQuery, uid, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RejectionList, rejections, is_complete)

std::string RejectionQuery::serialized() const { return Json(*this).dump(); }

RejectionQuery RejectionQuery::deserialize(std::string_view text) {
  return read_json(text, [](const Json& json) { return json.get<RejectionQuery>(); });
}

std::string RejectionList::serialized() const { return Json(*this).dump(); }

RejectionList RejectionList::deserialize(std::string_view text) {
  return read_json(text, [](const Json& json) { return json.get<RejectionList>(); });
}

}  // namespace steward::decisions
