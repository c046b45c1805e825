#include "server/portal/api/call.h"

#include "core/base/json.h"
#include "core/os/unix_users.h"

namespace steward::portal {

Number Call::number(std::string_view name, uint64_t least, uint64_t most) const {
  if (text(name).empty()) return std::nullopt;
  const Number value = parse_number(text(name));
  if (!value || *value < least || *value > most)
    throw Refusal(400, "'{}' must be a number from {} to {}.", name, least, most);
  return value;
}

size_t Call::choice(std::string_view name, std::span<const std::string_view> words) const {
  if (text(name).empty()) return 0;
  const auto found = std::ranges::find(words, text(name));
  if (found == words.end()) throw Refusal(400, "'{}' must be one of {}.", name, join(words, ", "));
  return static_cast<size_t>(found - words.begin());
}

std::optional<uint32_t> Call::uid() const {
  const std::string name = text("user");
  if (name.empty()) return std::nullopt;
  if (name == caller.name) return caller.uid;
  if (const auto user = find_user(name)) return user->uid;
  if (const Number uid = parse_number(name); uid && *uid < UINT32_MAX)
    return static_cast<uint32_t>(*uid);
  throw Refusal(400, "There is no user {}.", excerpt(name));
}

std::string Call::field(const std::string& name) const {
  const Json body = Json::parse(request.body, nullptr, /*allow_exceptions=*/false);
  const auto value = body.find(name);
  if (value == body.end() || !value->is_string())
    throw Refusal(400, "The body must be a JSON object with the text '{}'.", name);
  return value->get<std::string>();
}

const Membership& membership_in(const metrics::Publication& cluster) {
  static const Membership kNone;
  const auto& associations = cluster.whole.associations.value;
  return associations ? *associations->membership : kNone;
}

}  // namespace steward::portal
