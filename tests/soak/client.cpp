// Submits held jobs, updates and cancels them through libslurm, and checks each verdict against
// what configuration.py's policy says in every version. Prints the number of verdicts.
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "core/base/error.h"
#include "core/base/text.h"
#include "slurm/api/api.h"

namespace {

using steward::Error;
using steward::slurm::assign;

constexpr int kMaxTries = 3000;
/// ESLURM_JOB_SETTING_DB_INX, which newer releases lack. If Slurm 22.05 stops while it sends a new
/// job to slurmdbd, it can refuse all later updates of that job with this error.
constexpr int kJobHasNoDatabaseIndex = 2103;

bool is_rejection(int error) {
  return steward::contains(
      std::array<int, 5>{SLURM_ERROR, ESLURM_ACCESS_DENIED, ESLURM_INVALID_GRES,
                         ESLURM_ACCOUNTING_POLICY, ESLURM_INVALID_ACCOUNT},
      error);
}

/// Retries after an error that is not a rejection: the controller is restarting or busy. Returns
/// the number of verdicts, which is 0 if Slurm has not asked the plugin.
template <class Send>
uint64_t expect(bool is_good, std::string_view what, const Send& send) {
  int error = 0;
  for (int tries = 0; tries < kMaxTries; ++tries) {
    error = send() == SLURM_SUCCESS ? 0 : errno;
    if (error == kJobHasNoDatabaseIndex) return 0;
    if (error != 0 && !is_rejection(error)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    } else if ((error == 0) == is_good) {
      return 1;
    } else {
      break;
    }
  }
  throw Error("the wrong verdict on {}: {}", what, slurm_strerror(error));
}

struct Request {
  const char* name = "soak";
  const char* partition = nullptr;
  uint32_t minutes = NO_VAL;
  bool has_gpu = false;
};

/// Its texts are never freed; the program is short-lived.
job_desc_msg_t describe(const Request& request) {
  job_desc_msg_t job;
  slurm_init_job_desc_msg(&job);
  assign(job.name, request.name);
  assign(job.partition, request.partition);
  if (request.has_gpu)
    assign(job.tres_per_node, fmt::format("{}gpu:1", steward::slurm::kGresPrefix).c_str());
  job.time_limit = request.minutes;
  return job;
}

template <class Message>
uint32_t& id_in(Message& message) {
#if STEWARD_SLURM_FROM(25, 11)
  return message.step_id.job_id;
#else
  return message.job_id;
#endif
}

uint32_t submit(bool is_good, std::string_view what, const Request& request) {
  static std::array<char*, 2> environment{slurm_xstrdup("PATH=/usr/bin:/bin"), nullptr};
  job_desc_msg_t job = describe(request);
  assign(job.work_dir, "/tmp");
  assign(job.script, "#!/bin/sh\ntrue\n");
  job.environment = environment.data();
  job.env_size = 1;
  job.user_id = getuid();
  job.group_id = getgid();
  job.priority = 0;
  submit_response_msg_t* response = nullptr;
  expect(is_good, what, [&] { return slurm_submit_batch_job(&job, &response); });
  const uint32_t id = response == nullptr ? 0 : id_in(*response);
  slurm_free_submit_response_response_msg(response);
  return id;
}

uint64_t update(bool is_good, std::string_view what, uint32_t id, const Request& request) {
  job_desc_msg_t job = describe(request);
  id_in(job) = id;
  return expect(is_good, what, [&] { return slurm_update_job(&job); });
}

/// Returns the number of verdicts.
uint64_t one_round() {
  submit(false, "a job with no GPU", {.partition = "gpu"});
  submit(false, "a long job", {.partition = "normal", .minutes = 61});
  submit(false, "a long job in a list", {.partition = "cpu,debug", .minutes = 31});
  submit(false, "a name that Lua forbids", {.name = "forbidden"});
  const uint32_t id = submit(true, "a good job", {.partition = "express", .minutes = 45});
  uint64_t verdicts = 5;
  verdicts += update(false, "a move to the GPUs", id, {.partition = "gpu"});
  verdicts += update(false, "a move to a shorter limit", id, {.partition = "debug"});
  verdicts += update(false, "a new name that Lua forbids", id, {.name = "forbidden"});
  verdicts += update(true, "a new name", id, {.name = "renamed"});
  verdicts += update(true, "a move with a GPU", id, {.partition = "gpu", .has_gpu = true});
  slurm_kill_job(steward::slurm::job_reference(id), SIGKILL, 0);
  return verdicts;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const auto wanted = steward::parse_number(argc == 2 ? argv[1] : "");
    if (!wanted) throw Error("give the number of requests");
    slurm_init(nullptr);
    uint64_t checked = 0;
    while (checked < *wanted) checked += one_round();
    fmt::print("checked {}\n", checked);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "soak_client: %s\n", error.what());
    return 1;
  }
}
