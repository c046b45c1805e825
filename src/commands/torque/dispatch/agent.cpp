#include <unistd.h>

#include <mutex>
#include <thread>

#include "commands/torque/dispatch/protocol.h"
#include "core/cli/program.h"
#include "core/config/config_files.h"
#include "core/os/process.h"

namespace steward::torque::dispatch {
namespace {

using Kind = Message::Kind;

uint64_t number_from_slurm(const char* variable) {
  const auto number = parse_number(environment_or(variable, ""));
  if (!number) throw Error("{} is not set, so this process was not started by srun", variable);
  return *number;
}

class Agent {
 public:
  void run() {
    send(Message{Kind::ready, node_, number_from_slurm("SLURM_CPUS_ON_NODE"),
                 environment_or("SLURMD_NODENAME", "?")}
             .encoded());
    for (LineReader requests(STDIN_FILENO); requests.fill();) {
      while (const auto line = requests.next_line()) {
        const auto request = Message::decode(*line);
        if (request && request->node == node_)
          std::thread(&Agent::run_task, this, Task{request->line, std::string(request->text)})
              .detach();
      }
    }
  }

 private:
  void send(const std::string& messages) {
    const std::lock_guard lock(mutex_);
    if (std::fwrite(messages.data(), 1, messages.size(), stdout) != messages.size() ||
        std::fflush(stdout) != 0)
      _exit(1);
  }

  std::string encoded_output(Kind last, uint64_t line, std::string_view text) const {
    std::string messages;
    for (; text.size() > Message::kMaxOutput; text.remove_prefix(Message::kMaxOutput))
      messages += Message{Kind::part, node_, line, text.substr(0, Message::kMaxOutput)}.encoded();
    return messages + Message{last, node_, line, text}.encoded();
  }

  int relay(const Task& task) {
    Pipe output = Pipe::open();
    const pid_t child = spawn({"bash", "-c", "--", task.command},
                              {.output = &output.writing, .group = ProcessGroup::inherited});
    output.writing = Fd();
    for (LineReader reader(output.reading.get()); reader.fill();) {
      std::string messages;
      while (const auto line = reader.next_line())
        messages += encoded_output(Kind::line, task.line, *line);
      if (const auto rest = reader.take_rest(); !rest.empty())
        messages += encoded_output(Kind::part, task.line, rest);
      send(messages);
    }
    return wait_for_child(child);
  }

  void run_task(const Task& task) {
    int status = 126;
    try {
      status = relay(task);
    } catch (const Error& error) {
      cli::print_error("{}", error.what());
    }
    send(Message{Kind::done, node_, task.line, std::to_string(status)}.encoded());
  }

  const uint64_t node_ = number_from_slurm("SLURM_NODEID");
  std::mutex mutex_;
};

}  // namespace

int serve() {
  // Static, because threads may still use it if the input ends early.
  static Agent agent;
  agent.run();
  return 0;
}

}  // namespace steward::torque::dispatch
