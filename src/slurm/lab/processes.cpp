#include "slurm/lab/processes.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/os/file.h"

namespace steward::lab {
namespace {

struct Status {
  bool is_alive = false;
  uint64_t parent = 0;
};

Status status_of(uint64_t pid) {
  try {
    const std::string stat = read_file(fmt::format("/proc/{}/stat", pid), 4096);
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), " ");
    return {fields.at(0) != "Z", parse_number(fields.at(1)).value_or(0)};
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace

bool is_alive(pid_t pid) { return status_of(static_cast<uint64_t>(pid)).is_alive; }

void kill_descendants() {
  // The children of each one that ends become ours.
  do {
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      const auto pid = parse_number(entry.path().filename().string());
      if (pid && std::cmp_equal(status_of(*pid).parent, getpid()))
        kill(static_cast<pid_t>(*pid), SIGKILL);
    }
  } while (wait(nullptr) > 0);
}

}  // namespace steward::lab
