#pragma once

#include "core/base/log.h"
#include "core/model/recent_use.h"
#include "core/os/file.h"
#include "core/os/worker.h"

namespace steward::policy {

/// Follows stewardd's snapshot for the rule `advise` in the background.
class RecentUseWatch {
 public:
  /// The path is empty while the policy has no such rule.
  void follow(const std::string& path);
  /// Reads only memory.
  std::optional<RecentUse> find(uint32_t uid, const std::string& name) const;

 private:
  Milliseconds poll();

  mutable std::mutex mutex_;
  std::string path_;
  std::shared_ptr<const RecentUses> uses_;
  FileStamp stamp_;
  log::RepeatedError error_;
  std::optional<Worker> worker_;
};

}  // namespace steward::policy
