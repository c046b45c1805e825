#include "slurm/installation.h"

#include "base/config.h"
#include "slurm/api.h"

/// Where libslurm keeps what slurm_init read.
extern "C" slurm_conf_t slurm_conf;

namespace steward::slurm {

std::string Release::name() const { return fmt::format("{}.{:02}.{}", major, minor, micro); }

Release built_for() {
  return {SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER), SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER),
          SLURM_VERSION_MICRO(SLURM_VERSION_NUMBER)};
}

std::string per_gpu(uint64_t amount) { return fmt::format("{}gpu:{}", kGresPrefix, amount); }

std::string slurm_conf_path() {
  return environment_or("SLURM_CONF", STEWARD_SLURM_SYSCONFDIR "/slurm.conf");
}

std::string cluster_name() {
  slurm_init(nullptr);
  return to_text(slurm_conf.cluster_name);
}

}  // namespace steward::slurm
