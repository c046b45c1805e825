// Two job_submit plugins that time the plugin between them in JobSubmitPlugins, so that Steward and
// its peers are measured in the same way. The second plugin appends each time, in nanoseconds, to
// the file that $STOPWATCH_FILE names.
#include <fcntl.h>
#include <slurm/slurm.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <string>

namespace {

constexpr bool kIsStart = std::string_view(STOPWATCH_END) == "start";

time_t nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

extern "C" {

// NOLINTBEGIN(modernize-avoid-c-arrays): Slurm looks these up
extern const char plugin_name[] = "Stopwatch";
extern const char plugin_type[] = "job_submit/stopwatch_" STOPWATCH_END;
extern const uint32_t plugin_version = SLURM_VERSION_NUMBER;
// NOLINTEND(modernize-avoid-c-arrays)

// The start time is passed in end_time, which a submission does not use.
int job_submit(job_desc_msg_t* job, uint32_t /*sender*/, char** /*message*/) {
  if (kIsStart) {
    job->end_time = nanoseconds();
    return SLURM_SUCCESS;
  }
  const time_t elapsed = nanoseconds() - job->end_time;
  job->end_time = 0;
  static const char* const kPath = std::getenv("STOPWATCH_FILE");
  static const int kFile =
      kPath == nullptr ? -1 : open(kPath, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  const std::string line = std::to_string(elapsed) + '\n';
  return write(kFile, line.data(), line.size()) > 0 ? SLURM_SUCCESS : SLURM_ERROR;
}

int job_modify() { return SLURM_SUCCESS; }

}  // extern "C"
