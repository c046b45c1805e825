#include "core/model/gres.h"

#include <climits>
#include <cstdlib>

#include "core/base/size.h"
#include "core/base/text.h"
#include "core/model/arithmetic.h"

namespace steward {
namespace {

struct Item {
  std::string_view resource;
  std::string_view type;
  uint64_t count = 1;
};

/// Parses as leniently as Slurm, including overflow. What Slurm reads as zero (`00`, `-0`, `k`,
/// `16384p`) must not be read as a type or a large count here.
Number parse_count(std::string_view text) {
  if (const Number plain = parse_number(text); plain && plain != ULLONG_MAX) return plain;
  const std::string terminated = lowercase(text);
  char* end = nullptr;
  uint64_t count = std::strtoull(terminated.c_str(), &end, 10);
  if (count == ULLONG_MAX) return std::nullopt;
  const std::string_view suffix = end;
  if (suffix.empty()) return count;

  const int power = power_of_unit(suffix[0]).value_or(0);
  const std::string_view unit = suffix.substr(1);
  if (power < 1 || power > 5 || !(unit.empty() || unit == "b" || unit == "ib")) return std::nullopt;
  for (int i = 0; i < power; ++i) count *= unit == "b" ? 1000U : 1024U;
  return count;
}

Item parse_item(std::string_view text) {
  if (text.starts_with("gres:") || text.starts_with("gres/")) text.remove_prefix(5);
  Item item;
  const size_t equals = text.rfind('=');
  if (const size_t last = equals != std::string_view::npos ? equals : text.rfind(':');
      last != std::string_view::npos) {
    if (const Number count = parse_count(text.substr(last + 1))) {
      item.count = *count;
      text = text.substr(0, last);
    }
  }
  const size_t colon = text.find(':');
  item.resource = text.substr(0, colon);
  if (colon != std::string_view::npos) item.type = text.substr(colon + 1);
  return item;
}

}  // namespace

uint64_t gres_count(std::string_view list, std::string_view resource) {
  const std::vector<std::string_view> texts = split(list, ",");
  std::vector<std::string_view> types_seen;
  uint64_t total = 0;
  for (size_t i = texts.size(); i-- > 0;) {
    const Item item = parse_item(texts[i]);
    if (item.resource != resource || item.count == 0 || contains(types_seen, item.type)) continue;
    if (i > 0) types_seen.push_back(item.type);
    total = plus(total, item.count);
  }
  return total;
}

std::vector<GresRequest> gres_requests(std::string_view list) {
  std::vector<GresRequest> requests;
  for (const std::string_view text : split(list, ",")) {
    if (const Item item = parse_item(text); item.count > 0)
      requests.push_back({item.resource, item.type});
  }
  return requests;
}

bool drops_a_type(std::string_view before, std::string_view after, std::string_view resource) {
  const auto types_in = [&](std::string_view list) {
    std::vector<std::string_view> types;
    for (const GresRequest& request : gres_requests(list)) {
      if (request.resource == resource) types.push_back(request.type);
    }
    return types;
  };
  const std::vector<std::string_view> kept = types_in(after);
  return std::ranges::any_of(types_in(before),
                             [&](std::string_view type) { return !contains(kept, type); });
}

std::map<std::string, uint64_t> node_gres_by_type(std::string_view list,
                                                  std::string_view resource) {
  // Slurm 22.05 writes the resources in use as `gpu:(null):2`.
  std::string plain(list);
  for (size_t at = 0; (at = plain.find(":(null)")) != std::string::npos;) plain.erase(at, 7);
  std::map<std::string, uint64_t> counts;
  // The text in parentheses is split into items that name no resource, so it is ignored.
  for (const std::string_view text : split(plain, ",()")) {
    if (const Item item = parse_item(text); item.resource == resource) {
      uint64_t& count = counts[std::string(item.type)];
      count = plus(count, item.count);
    }
  }
  return counts;
}

uint64_t node_gres_count(std::string_view list, std::string_view resource) {
  uint64_t total = 0;
  for (const auto& [type, count] : node_gres_by_type(list, resource)) total = plus(total, count);
  return total;
}

}  // namespace steward
