#include "node/health/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "core/base/error.h"
#include "core/config/config_files.h"

namespace steward::health {
namespace {

/// A priority includes the facility, and only the kernel can use facility 0.
constexpr uint64_t kFirstProgramPriority = 8;

/// The steady clock is CLOCK_MONOTONIC, like the times of the kernel's log.
std::chrono::nanoseconds exact_age(const KernelMessage& message) {
  return std::max(std::chrono::steady_clock::now().time_since_epoch() -
                      std::chrono::microseconds(static_cast<int64_t>(message.microseconds)),
                  std::chrono::nanoseconds(0));
}

}  // namespace

std::chrono::seconds KernelMessage::age() const {
  return std::chrono::floor<std::chrono::seconds>(exact_age(*this));
}

UnixTime KernelMessage::time() const {
  return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now() - exact_age(*this));
}

std::string KernelMessage::description() const {
  return fmt::format("{} min ago: {}", age().count() / 60, text);
}

std::string KernelMessage::record() const {
  return fmt::format("{},{},{},-;{}\n", is_from_program ? kFirstProgramPriority : 0, number,
                     microseconds, text);
}

std::optional<MachineCheck> machine_check_in(const KernelMessage& message) {
  // A program's name begins the message about its crash, so only the start of a message counts. It
  // is longer than the 15 characters of such a name.
  constexpr std::array kUncorrected{"mce: Uncorrected hardware memory error", "Memory failure: 0x",
                                    "[Hardware Error]: event severity: fatal",
                                    "[Hardware Error]: event severity: recoverable",
                                    "[Hardware Error]: Uncorrected"};
  constexpr std::array kCorrected{"mce: [Hardware Error]: Machine check events logged",
                                  "[Hardware Error]: event severity: corrected",
                                  "[Hardware Error]: Corrected error"};
  std::string_view text = message.text;
  // The firmware's reports are numbered, as in `{1}[Hardware Error]`.
  if (const size_t end = text.find_first_not_of("{0123456789}"); end != std::string_view::npos)
    text.remove_prefix(end);
  const auto begins = [&](std::string_view start) { return text.starts_with(start); };
  if (message.is_from_program) return std::nullopt;
  if (std::ranges::any_of(kUncorrected, begins)) return MachineCheck::uncorrected;
  if (std::ranges::any_of(kCorrected, begins)) return MachineCheck::corrected;
  return std::nullopt;
}

std::string kernel_log_path() { return environment_or("KMSG_FILE", "/dev/kmsg"); }

std::vector<KernelMessage> read_kernel_log() {
  return read_new_messages(open_file(kernel_log_path(), O_RDONLY));
}

std::vector<KernelMessage> read_new_messages(const Fd& log) {
  std::string records;
  for (std::array<char, 16384> record{};;) {
    const ssize_t count = read(log.get(), record.data(), record.size());
    if (count == 0 || (count < 0 && errno == EAGAIN)) return parse_kernel_log(records);
    if (count < 0 && errno == EPIPE) continue;  // The oldest were overwritten meanwhile.
    records.append(record.data(),
                   static_cast<size_t>(checked(count, "cannot read the kernel's log")));
  }
}

std::vector<KernelMessage> parse_kernel_log(std::string_view records) {
  constexpr uint64_t kMostMicroseconds = INT64_MAX / 1000;  // So that nanoseconds do not overflow.
  std::vector<KernelMessage> messages;
  for (const std::string_view record : lines_of(records)) {
    const size_t semicolon = record.find(';');
    const std::vector<std::string_view> fields = split(record.substr(0, semicolon), ",");
    const auto priority = fields.size() < 3 ? std::nullopt : parse_number(fields[0]);
    if (semicolon == std::string_view::npos || !priority) continue;
    messages.push_back(
        {.number = parse_number(fields[1]).value_or(0),
         .microseconds = std::min(parse_number(fields[2]).value_or(0), kMostMicroseconds),
         .is_from_program = *priority >= kFirstProgramPriority,
         .text = std::string(record.substr(semicolon + 1))});
  }
  return messages;
}

}  // namespace steward::health
