#include "core/model/recent_use.h"

#include "core/base/json_row.h"

namespace steward {
namespace {

struct RecentUseRow {
  uint32_t uid = 0;
  std::string name;
  RecentUse use;
};

}  // namespace

template <>
constexpr auto kColumns<RecentUse> =
    std::tuple(&RecentUse::runs, &RecentUse::mebibytes_on_node, &RecentUse::seconds,
               &RecentUse::busy_cpus, &RecentUse::had_only_idle_gpus);
template <>
constexpr auto kColumns<RecentUseRow> =
    std::tuple(&RecentUseRow::uid, &RecentUseRow::name, &RecentUseRow::use);

std::optional<RecentUse> RecentUses::find(uint32_t uid, const std::string& name) const {
  const auto found = by_user_and_name.find({uid, name});
  return found == by_user_and_name.end() ? std::nullopt : std::optional(found->second);
}

// One row on each line, so that the controller never holds the whole file as a tree.
std::string RecentUses::serialized() const {
  std::string text;
  for (const auto& [key, use] : by_user_and_name)
    text.append(row_of(RecentUseRow{key.first, key.second, use})).append("\n");
  return text;
}

RecentUses RecentUses::deserialize(std::string_view text) {
  RecentUses all;
  for (const std::string_view line : split(text, "\n")) {
    auto row = from_row<RecentUseRow>(line);
    all.by_user_and_name[{row.uid, std::move(row.name)}] = row.use;
  }
  return all;
}

}  // namespace steward
