#include "node/health/check.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "core/config/config_files.h"
#include "core/os/host.h"
#include "core/os/process.h"

namespace steward::health {

extern const Family kCommandChecks, kDmiChecks, kFileChecks, kFilesystemChecks, kGpuChecks,
    kHardwareChecks, kHostChecks, kKernelChecks, kLinkChecks, kNetworkChecks, kResctrlChecks,
    kServiceChecks, kUsageChecks, kUserChecks;

std::vector<CheckType> built_in_checks() {
  std::vector<CheckType> all;
  for (const Family family :
       {kCommandChecks, kDmiChecks, kFileChecks, kFilesystemChecks, kGpuChecks, kHardwareChecks,
        kHostChecks, kKernelChecks, kLinkChecks, kNetworkChecks, kResctrlChecks, kServiceChecks,
        kUsageChecks, kUserChecks})
    all.insert(all.end(), family.begin(), family.end());
  return all;
}

const CheckType* find_check(std::string_view name) {
  static const std::vector<CheckType> kTypes = built_in_checks();
  const auto found = std::ranges::find(kTypes, name, &CheckType::name);
  return found == kTypes.end() ? nullptr : &*found;
}

bool is_file_system_fault(int code) {
  // NFS, FUSE, CIFS, Lustre and local file systems each use different codes.
  return contains(std::array{ESTALE, EIO, ENOTCONN, ECONNABORTED, ECONNREFUSED, EHOSTDOWN,
                             EHOSTUNREACH, ETIMEDOUT, ESHUTDOWN, EREMOTEIO, EUCLEAN},
                  code);
}

void Call::fail_unless(bool is_only_a_warning, std::string message) {
  if (!is_only_a_warning) throw Failure("{}", message);
  warnings.push_back(std::move(message));
}

int Call::act(const std::string& command, bool wait) {
  if (!may_act) {
    warnings.push_back("would run: " + command);
    return wait ? 1 : 0;
  }
  const Fd dev_null = open_file("/dev/null", O_WRONLY);
  const pid_t child =
      spawn({"/bin/bash", "--norc", "-c", command},
            {.output = &dev_null, .errors = &dev_null, .group = ProcessGroup::new_session});
  if (!wait) return 0;
  allow(program_timeout(), Status::failed);
  return wait_for_child(child);
}

std::string checked_node() { return environment_or("SLURMD_NODENAME", short_host_name()); }

Milliseconds program_timeout() {
  constexpr uint64_t kMaxSeconds = 3600;
  const uint64_t seconds = parse_number(environment_or("TIMEOUT", "")).value_or(30);
  return std::chrono::seconds(seconds == 0 ? kMaxSeconds : std::min(seconds, kMaxSeconds));
}

}  // namespace steward::health
