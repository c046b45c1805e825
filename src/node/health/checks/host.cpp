// What the host's memory controllers, NVMe drives and clock say about themselves.
#include <fcntl.h>
#include <linux/nvme_ioctl.h>
#include <sys/ioctl.h>
#include <sys/timex.h>

#include "node/health/arguments.h"
#include "node/health/counters.h"
#include "node/usage/kernel_files.h"

namespace steward::health {
namespace {

Strings devices_in(const std::string& directory, std::string_view prefix) {
  Strings names = usage::names_in(directory);
  std::erase_if(names, [&](const std::string& name) {
    return !name.starts_with(prefix) || !parse_number(name.substr(prefix.size()));
  });
  return names;
}

void check_edac(Call& call) {
  const Arguments arguments(call.words, 0, 1, "[MAX]");
  const uint64_t most = arguments[0].empty() ? 1000 : read_count(arguments[0]);
  call.arguments_are_valid();
  const std::string directory = "/sys/devices/system/edac/mc";
  const Strings controllers = devices_in(directory, "mc");
  if (controllers.empty()) call.warnings.emplace_back("no EDAC driver is loaded");
  Counters counters("edac", call.may_act);
  for (const std::string& name : controllers) {
    const auto count_of = [&](const char* file) {
      return parse_number(
                 trim(usage::read_if_there(fmt::format("{}/{}/{}", directory, name, file))))
          .value_or(0);
    };
    if (const uint64_t errors = count_of("ue_count"); errors > 0)
      throw Failure("{} has had {}", name, counted(errors, "uncorrected memory error"));
    const uint64_t errors = counters.rise(name, count_of("ce_count"), std::chrono::hours(24));
    if (errors > most)
      throw Failure("{} has corrected {} memory errors in 24 hours, more than {}", name, errors,
                    most);
  }
}

/// The first byte of the drive's SMART log.
uint8_t critical_warnings_of(const std::string& drive) {
  constexpr uint8_t kGetLogPage = 2;
  constexpr uint32_t kSmartLog = 2;
  constexpr uint32_t kAllNamespaces = 0xffffffff;
  std::array<uint8_t, 512> page{};
  nvme_admin_cmd command{.opcode = kGetLogPage,
                         .nsid = kAllNamespaces,
                         .addr = reinterpret_cast<uintptr_t>(page.data()),
                         .data_len = page.size(),
                         .cdw10 = kSmartLog | (page.size() / 4 - 1) << 16};
  const Fd device = open_file("/dev/" + drive, O_RDONLY);
  const int status = checked(ioctl(device.get(), NVME_IOCTL_ADMIN_CMD, &command),
                             "cannot read the SMART log of", drive);
  if (status != 0) throw Error("{} does not give its SMART log: status {:#x}", drive, status);
  return page[0];
}

void check_nvme(Call& call) {
  constexpr std::array kWarnings{"has few spare blocks left", "is too hot or too cold",
                                 "is no longer reliable", "has become read-only",
                                 "has lost the backup power for its cache"};
  const Arguments arguments(call.words, 0, 0, "");
  call.arguments_are_valid();
  Strings drives = devices_in("/sys/class/nvme", "nvme");
  // A drive on the network is not this node's fault.
  std::erase_if(drives, [](const std::string& drive) {
    return usage::read_if_there(fmt::format("/sys/class/nvme/{}/transport", drive)) != "pcie\n";
  });
  if (drives.empty()) call.warnings.emplace_back("there is no NVMe drive");
  for (const std::string& drive : drives) {
    const uint8_t bits = critical_warnings_of(drive);
    Strings warnings;
    for (size_t bit = 0; bit < kWarnings.size(); ++bit) {
      if ((bits >> bit & 1) != 0) warnings.emplace_back(kWarnings.at(bit));
    }
    if (!warnings.empty()) throw Failure("{} {}", drive, join(warnings, ", and "));
  }
}

/// chrony gives the kernel its offset as the estimated error. The other daemons give the offset.
void check_clock(Call& call) {
  constexpr int64_t kErrorWithoutDaemon = 16'000'000;
  const Arguments arguments(call.words, 0, 1, "[MAX]");
  const Milliseconds most = read_duration(arguments[0].empty() ? "1s" : arguments[0]);
  call.arguments_are_valid();
  timex clock{};
  checked(adjtimex(&clock), "cannot read the state of the clock");
  // This only warns, because all nodes lose their time server together.
  if (clock.maxerror >= kErrorWithoutDaemon) {
    call.warnings.emplace_back("the clock is not synchronised");
    return;
  }
  const int64_t offset = std::abs(clock.offset) / ((clock.status & STA_NANO) != 0 ? 1000 : 1);
  const int64_t estimate = clock.esterror < kErrorWithoutDaemon ? clock.esterror : 0;
  const int64_t milliseconds = std::max(offset, estimate) / 1000;
  if (milliseconds > most.count())
    throw Failure("the clock is off by {} ms, more than {} ms", milliseconds, most.count());
}

}  // namespace

extern const Family kHostChecks{
    {"check_clock", check_clock},
    {"check_hw_edac", check_edac},
    {"check_hw_nvme", check_nvme},
};

}  // namespace steward::health
