// Usage: submit_client COUNT [PAUSE_MS [PARTITION [GPUS]]]
// Submits held GPU jobs one after another through libslurm, without the cost of starting sbatch.
// With GPUS=0 it expects each to be rejected, which leaves the controller's queue as it was.
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "base/text.h"
#include "slurm/api.h"

namespace {

using steward::slurm::assign;

/// Returns Slurm's error code.
int submit(job_desc_msg_t& job) {
  submit_response_msg_t* response = nullptr;
  while (slurm_submit_batch_job(&job, &response) != SLURM_SUCCESS) {
    if (errno != EAGAIN) return errno;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  slurm_free_submit_response_response_msg(response);
  return SLURM_SUCCESS;
}

int run(const steward::Strings& arguments) {
  const auto number = [&](size_t index, uint64_t fallback) {
    return index < arguments.size() ? steward::parse_number(arguments[index]).value() : fallback;
  };
  const std::chrono::milliseconds pause(number(1, 0));
  const uint64_t gpus = number(3, 1);

  slurm_init(nullptr);
  job_desc_msg_t job;
  slurm_init_job_desc_msg(&job);
  assign(job.name, "train-model");
  assign(job.account, "physics");
  assign(job.partition, arguments.size() > 2 ? arguments[2].c_str() : "gpu");
  assign(job.network, "ib");
  assign(job.work_dir, "/tmp");
  assign(job.script, "#!/bin/sh\ntrue\n");
  if (gpus > 0)
    assign(job.tres_per_node, fmt::format("{}gpu:{}", steward::slurm::kGresPrefix, gpus).c_str());
  std::array<char*, 2> environment{slurm_xstrdup("PATH=/usr/bin:/bin"), nullptr};
  job.environment = environment.data();
  job.env_size = 1;
  job.user_id = getuid();
  job.group_id = getgid();
  job.time_limit = 10;
  job.priority = 0;

  for (uint64_t left = number(0, 1); left > 0; --left) {
    std::this_thread::sleep_for(pause);
    if (const int result = submit(job); (result == SLURM_SUCCESS) != (gpus > 0)) {
      fmt::print(stderr, "submit_client: unexpected answer: {}\n", slurm_strerror(result));
      return 1;
    }
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run({argv + 1, argv + argc});
  } catch (const std::exception&) {
    std::fputs("Usage: submit_client COUNT [PAUSE_MS [PARTITION [GPUS]]]\n", stderr);
    return 2;
  }
}
