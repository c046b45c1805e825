// Recent messages of the kernel. They expire, so a node can come back without a reboot.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "base/config.h"
#include "health/arguments.h"

namespace steward::health {
namespace {

struct Message {
  std::chrono::seconds age;
  std::string text;
};

std::string read_kernel_log() {
  const std::string path = environment_or("KMSG_FILE", "/dev/kmsg");
  const Fd log = open_file(path, O_RDONLY);
  std::string records;
  for (std::array<char, 16384> record{};;) {
    const ssize_t count = read(log.get(), record.data(), record.size());
    if (count == 0 || (count < 0 && errno == EAGAIN)) return records;
    if (count < 0 && errno == EPIPE) continue;  // The oldest were overwritten meanwhile.
    records.append(record.data(), static_cast<size_t>(checked(count, "cannot read", path)));
  }
}

/// The newest first. A record is `priority,number,microseconds,flags;text`.
std::vector<Message> messages_within(const Arguments& arguments) {
  const Milliseconds window = read_duration(arguments.value('w', "24h"));
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const std::string records = read_kernel_log();
  std::vector<Message> messages;
  for (const std::string_view record : lines_of(records)) {
    const size_t semicolon = record.find(';');
    const std::vector<std::string_view> fields = split(record.substr(0, semicolon), ",");
    // Higher priorities are of what a program wrote there.
    if (semicolon == std::string_view::npos || fields.size() < 3 ||
        parse_number(fields[0]).value_or(8) >= 8)
      continue;
    const auto written = static_cast<int64_t>(parse_number(fields[2]).value_or(0) / 1'000'000);
    const std::chrono::seconds age(std::max<int64_t>(now.tv_sec - written, 0));
    if (age <= window) messages.push_back({age, std::string(record.substr(semicolon + 1))});
  }
  std::ranges::reverse(messages);
  return messages;
}

[[noreturn]] void fail_on(const Message& message) {
  throw Failure("{} min ago: {}", message.age.count() / 60, message.text);
}

void check_log(Call& call) {
  const Arguments arguments(call.words, "w:");
  const std::vector<Match> faults(arguments.rest().begin(), arguments.rest().end());
  if (faults.empty() || std::ranges::any_of(faults, &Match::is_negated))
    throw Invalid("expected the messages that are faults, with no '!', as in '/I.O error/'");
  for (const Message& message : messages_within(arguments)) {
    if (std::ranges::any_of(faults, [&](const Match& fault) { return fault(message.text); }))
      fail_on(message);
  }
}

/// `NVRM: Xid (PCI:0000:3b:00): 79, pid=...`
void check_xid(Call& call) {
  // A job's own mistakes cause these, and must not let it drain a node.
  constexpr std::string_view kOfApplications = "13,31,43,45,68,109";
  const Arguments arguments(call.words, "i:w:");
  if (!arguments.rest().empty()) throw Invalid("expected at most -w 24h and -i 13,31");
  const std::string ignored = arguments.value('i', kOfApplications);
  for (const Message& message : messages_within(arguments)) {
    const size_t start = message.text.find("): ");
    if (!message.text.starts_with("NVRM: Xid (") || start == std::string::npos) continue;
    const std::string xid =
        message.text.substr(start + 3, message.text.find(',', start) - start - 3);
    if (!contains(split(ignored, ", "), xid)) fail_on(message);
  }
}

constexpr std::array kChecks{
    CheckType{"check_gpu_xid", check_xid},
    CheckType{"check_kernel_log", check_log},
};

}  // namespace

extern const Family kKernelChecks{kChecks};

}  // namespace steward::health
