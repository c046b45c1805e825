#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace steward {

/// How many of one generic resource a list asks for, over all its types. It reads every spelling
/// (`gpu:2`, `gres:gpu:a100:2`, `gres/gpu=2`) and counts as Slurm does: a zero is skipped, and
/// the last mention of a type wins.
uint64_t gres_count(std::string_view list, std::string_view resource);

struct GresRequest {
  std::string_view resource;
  std::string_view type;  ///< Empty if any type will do.
};
/// The items of such a list whose count is not zero.
std::vector<GresRequest> gres_requests(std::string_view list);

/// Whether `after` leaves out, or has none of, a type of the resource that `before` asks for.
bool drops_a_type(std::string_view before, std::string_view after, std::string_view resource);

/// The same count for what a node has, such as `gpu:h100:8(S:0-1),shard:16`.
uint64_t node_gres_count(std::string_view list, std::string_view resource);
/// The type is an empty string for a resource without a type.
std::map<std::string, uint64_t> node_gres_by_type(std::string_view list, std::string_view resource);

}  // namespace steward
