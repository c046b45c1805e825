#include "node/health/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "core/base/error.h"
#include "core/config/config_files.h"

namespace steward::health {
namespace {

/// A priority includes the facility, and only the kernel can use facility 0.
constexpr uint64_t kFirstProgramPriority = 8;

}  // namespace

std::chrono::seconds KernelMessage::age() const {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const auto written = static_cast<int64_t>(microseconds / 1'000'000);
  return std::chrono::seconds(std::max<int64_t>(now.tv_sec - written, 0));
}

std::string KernelMessage::description() const {
  return fmt::format("{} min ago: {}", age().count() / 60, text);
}

std::string KernelMessage::record() const {
  return fmt::format("{},{},{},-;{}\n", is_from_program ? kFirstProgramPriority : 0, number,
                     microseconds, text);
}

std::string kernel_log_path() { return environment_or("KMSG_FILE", "/dev/kmsg"); }

std::vector<KernelMessage> read_kernel_log() {
  const std::string path = kernel_log_path();
  const Fd log = open_file(path, O_RDONLY);
  std::string records;
  for (std::array<char, 16384> record{};;) {
    const ssize_t count = read(log.get(), record.data(), record.size());
    if (count == 0 || (count < 0 && errno == EAGAIN)) return parse_kernel_log(records);
    if (count < 0 && errno == EPIPE) continue;  // The oldest were overwritten meanwhile.
    records.append(record.data(), static_cast<size_t>(checked(count, "cannot read", path)));
  }
}

std::vector<KernelMessage> parse_kernel_log(std::string_view records) {
  std::vector<KernelMessage> messages;
  for (const std::string_view record : lines_of(records)) {
    const size_t semicolon = record.find(';');
    const std::vector<std::string_view> fields = split(record.substr(0, semicolon), ",");
    const auto priority = fields.size() < 3 ? std::nullopt : parse_number(fields[0]);
    if (semicolon == std::string_view::npos || !priority) continue;
    messages.push_back({.number = parse_number(fields[1]).value_or(0),
                        .microseconds = parse_number(fields[2]).value_or(0),
                        .is_from_program = *priority >= kFirstProgramPriority,
                        .text = std::string(record.substr(semicolon + 1))});
  }
  return messages;
}

}  // namespace steward::health
