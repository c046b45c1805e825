#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/base/text.h"
#include "core/model/account_tree.h"
#include "core/model/job_run.h"
#include "core/model/money.h"
#include "slurm/client/accounts.h"

namespace steward::slurm {

struct GpuTres;

/// A connection to slurmdbd, about this cluster, for one thread. Each call throws if it fails.
class Database {
 public:
  Database();

  /// Both times count.
  std::vector<JobRun> ended_between(UnixTime first, UnixTime last);
  /// Suspended ones too.
  std::vector<JobRun> running();
  /// Every run under these job ids.
  std::vector<JobRun> runs_of(const std::vector<int64_t>& job_ids);

  std::map<std::string, Factor, std::less<>> usage_factors();
  Strings accounts();
  /// With deleted accounts.
  AccountTree account_tree();
  UserRights rights_of(uint32_t uid);

  /// Throws unless this process is shown every job. Slurm hides the rest without a word.
  void require_all_jobs_visible();

 private:
  struct Query;
  std::vector<JobRun> ask(Query& query);
  std::string why_jobs_may_be_hidden();

  std::shared_ptr<void> connection_;
  std::map<uint64_t, std::string> qos_names_;
  std::shared_ptr<const GpuTres> gpus_;
};

}  // namespace steward::slurm
