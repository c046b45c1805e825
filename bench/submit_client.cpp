// Submits held batch jobs one after another through libslurm, without the cost of starting sbatch.
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "core/base/text.h"
#include "slurm/api/api.h"

namespace {

using steward::slurm::assign;

constexpr const char* kUsage = R"(Usage: submit_client KIND COUNT [PAUSE_MS]
  good      jobs with a GPU in partition gpu; each must be accepted
  bad       jobs with no GPU in partition normal; each must be rejected
  hundreds  heterogeneous jobs of 99 good components and a bad one: 100 decisions, and no job
)";

job_desc_msg_t make_job(bool is_good) {
  static std::array<char*, 2> environment{slurm_xstrdup("PATH=/usr/bin:/bin"), nullptr};
  job_desc_msg_t job;
  slurm_init_job_desc_msg(&job);
  assign(job.name, "train-1");
  assign(job.account, "physics");
  assign(job.partition, is_good ? "gpu" : "normal");
  assign(job.network, "ib");
  if (!is_good) assign(job.mail_user, "someone@elsewhere");  // For the starter module to refuse.
  assign(job.work_dir, "/tmp");
  assign(job.script, "#!/bin/sh\ntrue\n");
  if (is_good)
    assign(job.tres_per_node, fmt::format("{}gpu:1", steward::slurm::kGresPrefix).c_str());
  job.environment = environment.data();
  job.env_size = 1;
  job.user_id = getuid();
  job.group_id = getgid();
  job.time_limit = 10;
  job.priority = 0;
  return job;
}

template <class Send>
bool is_accepted(const Send& send) {
  submit_response_msg_t* response = nullptr;
  if (send(&response) != SLURM_SUCCESS) {
    if (errno == ESLURM_INVALID_GRES || errno == ESLURM_ACCESS_DENIED || errno == SLURM_ERROR)
      return false;
    throw std::runtime_error(slurm_strerror(errno));
  }
  slurm_free_submit_response_response_msg(response);
  return true;
}

void run(const std::string& kind, uint64_t count, std::chrono::milliseconds pause) {
  slurm_init(nullptr);
  job_desc_msg_t good = make_job(true);
  job_desc_msg_t bad = make_job(false);
  auto* components = slurm_list_create(nullptr);
  for (int i = 1; i <= 100; ++i) slurm_list_append(components, i < 100 ? &good : &bad);

  const auto send = [&](submit_response_msg_t** response) {
    if (kind == "hundreds") return slurm_submit_batch_het_job(components, response);
    return slurm_submit_batch_job(kind == "good" ? &good : &bad, response);
  };
  for (; count > 0; --count) {
    std::this_thread::sleep_for(pause);
    if (is_accepted(send) != (kind == "good")) throw std::runtime_error("the wrong verdict");
  }
}

}  // namespace

int main(int argc, char** argv) {
  const auto count = steward::parse_number(argc > 2 ? argv[2] : "");
  const auto pause = steward::parse_number(argc > 3 ? argv[3] : "0");
  if (!count || !pause) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  try {
    run(argv[1], *count, std::chrono::milliseconds(*pause));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "submit_client: %s\n", error.what());
    return 1;
  }
}
