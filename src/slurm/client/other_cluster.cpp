#include "slurm/client/other_cluster.h"

#include "slurm/api/installation.h"
#include "slurm/client/database_calls.h"

namespace steward::slurm {
namespace {

/// These say how to read that cluster's figures of usage.
void adopt_usage_settings() {
  try {
    const auto other = fetch_configuration();
    std::swap(slurm_conf.job_acct_gather_type, other->job_acct_gather_type);
    std::swap(slurm_conf.job_acct_gather_freq, other->job_acct_gather_freq);
    std::swap(slurm_conf.job_acct_gather_params, other->job_acct_gather_params);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the query for jobs reports this too
  }
}

}  // namespace

void use_cluster(const std::string& name) {
  start_client();
  std::string wanted = lowercase(name);
  if (wanted == cluster_name()) return;
  if (!has_accounting()) throw Error("another cluster can be found only through slurmdbd");
  if (wanted.empty() || wanted == "all" || wanted.find(',') != std::string::npos)
    throw Error("give one cluster, because each has its own job ids");
  // The list lives as long as the process.
  const auto clusters = items_as<slurmdb_cluster_rec_t>(slurmdb_get_info_cluster(wanted.data()));
  if (clusters.empty())
    throw Error("slurmdbd has no cluster {}, or its controller has been stopped", excerpt(name));
  working_cluster_rec = const_cast<slurmdb_cluster_rec_t*>(clusters.front());
  adopt_usage_settings();
}

bool uses_other_cluster() { return working_cluster_rec != nullptr; }

}  // namespace steward::slurm
