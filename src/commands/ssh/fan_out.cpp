#include "commands/ssh/fan_out.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <list>

#include "core/base/error.h"
#include "core/os/process.h"

namespace steward::ssh {
namespace {

using namespace std::chrono_literals;

/// The remote shell prints this first, which shows that the connection is established.
constexpr std::string_view kConnectedMarker = "steward-ssh-connected\n";

class Session {
 public:
  Session(const Plan& plan, const std::string& host)
      : reply_{.host = host}, timeout_(plan.timeout) {
    std::array<Fd, 2> child_ends;
    for (size_t i = 0; i < child_ends.size(); ++i) {
      Pipe pipe = Pipe::open();
      fcntl(pipe.reading.get(), F_SETFL, O_NONBLOCK);
      pipes_[i] = std::move(pipe.reading);
      child_ends[i] = std::move(pipe.writing);
    }
    // ssh stays in our process group, so that Ctrl-C reaches it.
    pid_ = spawn(
        {"ssh", "-T", "-o", "BatchMode=yes", "-o", "ConnectionAttempts=1", "-o",
         fmt::format("ConnectTimeout={}", plan.connect_seconds), "--", host,
         fmt::format("echo {}; {}", trim(kConnectedMarker), plan.command)},
        {.output = child_ends.data(), .errors = &child_ends[1], .group = ProcessGroup::inherited});
  }

  void watch(std::vector<pollfd>& watched) const {
    for (const Fd& pipe : pipes_) watched.push_back({pipe.get(), POLLIN, 0});
  }
  bool is_closed() const { return pipes_[0].get() < 0; }

  /// Returns true once ssh has exited. A master connection may keep the pipes open after that.
  bool advance() {
    int status = 0;
    bool has_ended = waitpid(pid_, &status, WNOHANG) == pid_;
    collect(pipes_[0], reply_.output);
    collect(pipes_[1], reply_.errors);
    if (const size_t at = is_connected_ ? std::string::npos : reply_.output.find(kConnectedMarker);
        at != std::string::npos) {
      reply_.output.erase(at, kConnectedMarker.size());
      is_connected_ = true;
    }
    reply_.status = exit_code(status);
    if (!has_ended && timeout_ && Clock::now() - started_ >= *timeout_) {
      kill(pid_, SIGKILL);
      has_ended = waitpid(pid_, nullptr, 0) == pid_;
      reply_.status = Reply::kTimedOut;
      reply_.errors +=
          fmt::format("\ntimed out after {:g} s", static_cast<double>(timeout_->count()) / 1000);
    }
    if (has_ended && is_truncated_)
      reply_.errors +=
          fmt::format("\nthe output was truncated at the limit of {} MiB", Reply::kMaxOutput >> 20);
    return has_ended;
  }

  const Reply& reply() const { return reply_; }
  Waiting waiting() const {
    return {reply_.host, is_connected_,
            std::chrono::floor<std::chrono::seconds>(Clock::now() - started_)};
  }

 private:
  void collect(Fd& pipe, std::string& text) {
    std::array<char, 65536> block;  // NOLINT(*-member-init)
    // Read at most the capacity of a pipe, so that one host cannot delay the others.
    for (int reads = 0; reads < 16 && pipe.get() >= 0; ++reads) {
      const ssize_t count = read(pipe.get(), block.data(), block.size());
      if (count == 0) pipe = Fd();
      if (count <= 0) return;
      is_truncated_ |= text.size() >= Reply::kMaxOutput;
      if (text.size() < Reply::kMaxOutput) text.append(block.data(), static_cast<size_t>(count));
    }
  }

  Reply reply_;
  std::optional<Milliseconds> timeout_;
  Clock::time_point started_ = Clock::now();
  std::array<Fd, 2> pipes_;
  pid_t pid_ = 0;
  bool is_connected_ = false;
  bool is_truncated_ = false;
};

size_t max_sessions() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min<rlim_t>(files.rlim_max, 65536);
  setrlimit(RLIMIT_NOFILE, &files);
  return std::max<size_t>(files.rlim_cur / 2, 9) - 8;
}

}  // namespace

void fan_out(const Plan& plan, const std::function<void(const Reply&)>& on_reply,
             const std::function<void(const std::vector<Waiting>&)>& on_idle) {
  const size_t max_connections = std::min(plan.max_connections, max_sessions());
  std::list<Session> sessions;
  auto last_report = Clock::now();
  for (auto next = plan.hosts.begin(); next != plan.hosts.end() || !sessions.empty();) {
    while (next != plan.hosts.end() && sessions.size() < max_connections)
      sessions.emplace_back(plan, *next++);
    std::vector<pollfd> watched;
    for (const Session& session : sessions) session.watch(watched);
    poll(watched.data(), watched.size(),
         std::ranges::any_of(sessions, &Session::is_closed) ? 2 : 50);

    sessions.remove_if([&](Session& session) {
      if (!session.advance()) return false;
      on_reply(session.reply());
      last_report = Clock::now();
      return true;
    });
    if (Clock::now() - last_report < 1s) continue;
    std::vector<Waiting> waiting;
    for (const Session& session : sessions) waiting.push_back(session.waiting());
    on_idle(waiting);
    last_report = Clock::now();
  }
}

}  // namespace steward::ssh
