#pragma once

#include <map>

#include "core/base/text.h"

namespace steward {

/// The most that any of one user's recent, completed jobs of one name has used.
struct RecentUse {
  uint64_t runs = 0;
  uint64_t mebibytes_on_node = 0;
  int64_t seconds = 0;
  double busy_cpus = 0;
  bool had_only_idle_gpus = false;  ///< Each run had GPUs, and never used any.
};

/// stewardd's snapshot for the rule `advise`.
struct RecentUses {
  static constexpr std::string_view kFileName = "recent-use.jsonl";
  static constexpr size_t kMostEntries = 100'000;
  static constexpr size_t kLongestName = 200;
  static constexpr size_t kLargestFile = size_t{64} << 20;

  std::map<std::pair<uint32_t, std::string>, RecentUse> by_user_and_name;

  std::optional<RecentUse> find(uint32_t uid, const std::string& name) const;

  std::string serialized() const;
  static RecentUses deserialize(std::string_view text);
};

}  // namespace steward
