#include "entry/job_submit/entry.h"

#include <unistd.h>

#include <cstdlib>

#include "policy/runtime/submit_gate.h"

extern "C" {
#include <slurm/spank.h>  // slurm_info and slurm_error
}

namespace steward::entry {
namespace {

/// Never destroyed: slurmctld exits without calling fini, while our threads still run.
policy::SubmitGate* gate = nullptr;
pid_t controller_pid = 0;

void to_controller_log(log::Level level, const std::string& line) {
  if (level == log::Level::error) {
    slurm_error("steward: %s", line.c_str());
  } else {
    slurm_info("steward: %s", line.c_str());
  }
}

/// Catches all exceptions and restores errno, which slurmctld would mistake for its own result.
template <class Call>
int guarded(char** user_message, const Call& call) noexcept {
  const int errno_before = errno;
  int result = SLURM_ERROR;
  try {
    std::string message;
    result = call(message);
    if (user_message != nullptr && !message.empty()) {
      if (*user_message != nullptr && *user_message != message)
        message.insert(0, std::string(*user_message) + '\n');
      slurm::assign(*user_message, message.c_str());
    }
  } catch (const std::exception& error) {
    slurm_error("steward: %s", error.what());
  } catch (...) {
    slurm_error("steward: unknown failure");
  }
  errno = errno_before;
  return result;
}

int without_gate(uint32_t uid, std::string& message) {
  if (uid == 0) return SLURM_SUCCESS;
  message = "This cluster's submit policy could not start. Please tell the administrators.";
  return ESLURM_ACCESS_DENIED;
}

}  // namespace

void start() noexcept {
  guarded(nullptr, [](std::string& /*message*/) {
    if (gate != nullptr) return SLURM_SUCCESS;
    log::send_to(to_controller_log);
    controller_pid = getpid();
    gate = std::make_unique<policy::SubmitGate>().release();
    return std::atexit(flush);
  });
}

void flush() noexcept {
  // A forked child has none of our threads.
  if (gate == nullptr || getpid() != controller_pid) return;
  guarded(nullptr, [](std::string& /*message*/) {
    gate->flush();
    return SLURM_SUCCESS;
  });
}

int submit(job_desc_msg_t& job, uint32_t sender, char** user_message) noexcept {
  return guarded(user_message, [&](std::string& message) {
    return gate != nullptr ? gate->submit(slurm::LiveJob(&job), sender, message)
                           : without_gate(job.user_id, message);
  });
}

int update(job_desc_msg_t& changes, void* job_record, uint32_t sender,
           char** user_message) noexcept {
  // Without slurmdbd, Slurm later uses errno as the result of a change of partition. From 24.11 its
  // threads serve many requests, so errno may be left over from another request.
  errno = 0;
  return guarded(user_message, [&](std::string& message) {
    return gate != nullptr ? gate->update(slurm::LiveJob(&changes, job_record), sender, message)
                           : without_gate(sender, message);
  });
}

}  // namespace steward::entry
