#pragma once

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdint>
#include <string>

// What spank_steward.so, its helper and steward-agent agree on. The plugin links nothing, so this
// is all inline.
namespace steward::usage {

/// Has a file for each job from its prolog to its epilog, named by the job's id.
inline std::string notes_directory(const std::string& state, const std::string& node) {
  return state + "/usage/" + node;
}

/// Such a file appears beside the job's note when its first step starts on the node.
inline constexpr const char* kHasRunSuffix = ".ran";

inline std::string agent_path(const std::string& state, const std::string& node) {
  return state + "/agent-" + node;
}

inline sockaddr_un agent_address(const std::string& state, const std::string& node) {
  sockaddr_un address{.sun_family = AF_UNIX};
  agent_path(state, node).copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

/// What getrusage() says about the processes of one or more steps that have ended.
struct EndedProcesses {
  uint64_t largest = 0;     ///< The most memory that one of them had.
  uint64_t file_bytes = 0;  ///< Read into the page cache, or written to it.
  uint64_t cpu_microseconds = 0;
};

struct EndingStep {
  std::string name;  ///< Empty if no step is ending.
  EndedProcesses processes;
};

/// Has the agent sample a job at once. The message is the job's id, followed by the members of
/// `step`. Only if a step is ending does this wait until the agent is done, and at most a second.
/// Nothing happens if no agent runs.
inline void ask_for_sample(const std::string& state, const std::string& node, uint32_t job,
                           const EndingStep& step = {}) {
  const int agent = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (agent < 0) return;
  const sockaddr_un address = agent_address(state, node);
  std::string message = std::to_string(job) + ' ' + step.name;
  for (const uint64_t number :
       {step.processes.largest, step.processes.file_bytes, step.processes.cpu_microseconds})
    message += ' ' + std::to_string(number);
  if (connect(agent, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      send(agent, message.data(), message.size(), MSG_NOSIGNAL) > 0 && !step.name.empty()) {
    pollfd closed{.fd = agent, .events = POLLIN};
    poll(&closed, 1, 1000);
  }
  close(agent);
}

}  // namespace steward::usage
