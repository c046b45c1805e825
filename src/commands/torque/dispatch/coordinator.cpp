#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>

#include "commands/torque/dispatch/protocol.h"
#include "core/cli/layout.h"
#include "core/cli/program.h"
#include "core/model/job_id.h"
#include "core/os/host.h"
#include "core/os/process.h"
#include "slurm/api/installation.h"

namespace steward::torque::dispatch {
namespace {

using Kind = Message::Kind;

/// The job's layout variables would stop srun from giving each agent its whole node. The last six
/// would change the input and output streams.
constexpr auto kRemovedVariables = std::to_array<std::string_view>(
    {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_CPUS_PER_", "SRUN_CPUS_PER_", "SLURM_TRES_PER_TASK",
     "SLURM_CPU_BIND", "SLURM_DISTRIBUTION", "SLURM_EXACT", "SLURM_LABELIO", "SLURM_UNBUFFEREDIO",
     "SLURM_STDINMODE", "SLURM_STDOUTMODE", "SRUN_INPUT", "SRUN_OUTPUT"});

volatile std::sig_atomic_t srun = 0;

/// dispatch survives the signal at the time limit, so that it can report the unfinished commands.
void forward_signal(int signal) {
  if (srun > 0) kill(srun, signal == SIGINT ? SIGTERM : signal);
}

pid_t start_agents(uint64_t nodes, const Fd& requests, const Fd& reports) {
  Strings environment = own_environment();
  std::erase_if(environment, [](const std::string& entry) {
    return std::ranges::any_of(kRemovedVariables,
                               [&](std::string_view start) { return entry.starts_with(start); });
  });
  Strings command{"srun",
                  fmt::format("--nodes={}", nodes),
                  fmt::format("--ntasks={}", nodes),
                  "--ntasks-per-node=1",
                  "--whole",
                  "--overlap",
                  "--mpi=none",
                  "--export=ALL",
                  "--kill-on-bad-exit=1",
                  "--job-name=dispatch"};
  slurm::start_client();
  if (slurm::binds_tasks()) command.emplace_back("--cpu-bind=none");  // Otherwise srun warns.
  command.insert(command.end(), {own_program_path(), "dispatch", "--agent"});
  return spawn(command, {.input = &requests,
                         .output = &reports,
                         .environment = &environment,
                         .group = ProcessGroup::inherited});
}

/// Assigns commands to nodes, and tracks their results.
class Queue {
 public:
  Queue(const std::string& file, const std::vector<Task>& tasks) : file_(file), tasks_(tasks) {}

  std::string requests;  ///< Not sent yet.

  bool is_finished() const { return next_ == tasks_.size() && output_.empty(); }

  void take(const Message& message) {
    constexpr size_t kMaxBuffered = size_t{1} << 20;
    if (message.kind == Kind::ready) {
      names_[message.node] = message.text;
      for (uint64_t cpu = 0; cpu < message.line; ++cpu) assign_next(message.node);
      return;
    }
    const auto running = output_.find(message.line);
    if (running == output_.end()) return;
    std::string& buffered = running->second;
    if (message.kind != Kind::done)
      buffered.append(message.text).append(message.kind == Kind::line ? "\n" : "");
    if (message.kind != Kind::part || buffered.size() > kMaxBuffered)
      cli::print(std::exchange(buffered, {}));
    if (message.kind != Kind::done) return;
    output_.erase(running);
    if (message.text != "0") note_failure(message);
    assign_next(message.node);
  }

  /// Returns true if all commands succeeded.
  bool print_summary() const {
    std::vector<uint32_t> unfinished;
    for (const auto& [line, buffered] : output_) {
      cli::print(buffered);
      unfinished.push_back(static_cast<uint32_t>(line));
    }
    for (const Task& task : std::span(tasks_).subspan(next_))
      unfinished.push_back(static_cast<uint32_t>(task.line));
    const auto report = [&](const std::vector<uint32_t>& lines, std::string_view outcome) {
      if (lines.empty()) return;
      cli::print_error("{} of {} commands {}: line{} {}", lines.size(), tasks_.size(), outcome,
                       lines.size() == 1 ? "" : "s", TaskSet(lines).text(TaskSet::Strides::none));
    };
    report(failed_, "failed");
    report(unfinished, "did not finish");
    return failed_.empty() && unfinished.empty();
  }

 private:
  void assign_next(uint64_t node) {
    if (next_ == tasks_.size()) return;
    const Task& task = tasks_[next_++];
    output_[task.line];
    requests += Message{Kind::request, node, task.line, task.command}.encoded();
  }

  void note_failure(const Message& done) {
    const Task& task = *std::ranges::lower_bound(tasks_, done.line, {}, &Task::line);
    failed_.push_back(static_cast<uint32_t>(done.line));
    cli::print_error("{}:{}: exit status {} on {}: {}", file_, done.line, done.text,
                     names_[done.node], truncate(task.command, 200));
  }

  const std::string& file_;
  const std::vector<Task>& tasks_;
  size_t next_ = 0;
  std::map<uint64_t, std::string> names_;
  /// For each running command, its last output line while that is incomplete.
  std::map<uint64_t, std::string> output_;
  std::vector<uint32_t> failed_;
};

/// Never blocks on a write, because srun may be waiting for us to read.
void exchange(Queue& queue, Fd requests, const Fd& reports) {
  fcntl(requests.get(), F_SETFL, O_NONBLOCK);
  for (LineReader reader(reports.get());;) {
    std::array<pollfd, 2> ends{
        {{reports.get(), POLLIN}, {queue.requests.empty() ? -1 : requests.get(), POLLOUT}}};
    if (poll(ends.data(), ends.size(), -1) <= 0) continue;
    if (ends[1].revents != 0) {
      const ssize_t count = write(requests.get(), queue.requests.data(), queue.requests.size());
      if (count > 0) queue.requests.erase(0, count);
      if (count < 0 && errno == EPIPE) requests = Fd();
    }
    if (ends[0].revents == 0) continue;
    if (!reader.fill()) return;
    while (const auto line = reader.next_line()) {
      const auto message = Message::decode(*line);
      message ? queue.take(*message) : cli::print(std::string(*line) + '\n');
    }
    cli::flush();
    if (queue.is_finished()) requests = Fd();
  }
}

}  // namespace

int coordinate(const std::string& file, const std::vector<Task>& tasks, uint64_t nodes) {
  Pipe requests = Pipe::open();
  Pipe reports = Pipe::open();
  std::signal(SIGPIPE, SIG_IGN);
  srun = start_agents(nodes, requests.reading, reports.writing);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) std::signal(signal, forward_signal);
  requests.reading = Fd();
  reports.writing = Fd();

  Queue queue(file, tasks);
  exchange(queue, std::move(requests.writing), reports.reading);
  const bool succeeded = queue.print_summary();
  const pid_t child = srun;
  srun = 0;
  wait_for_child(child);
  return succeeded ? 0 : 1;
}

}  // namespace steward::torque::dispatch
