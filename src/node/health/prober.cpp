#include "node/health/prober.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/os/fork.h"
#include "core/os/process.h"
#include "node/health/evaluator.h"
#include "node/health/job_cgroups.h"

namespace steward::health {
namespace {

constexpr std::string_view kSeparator("\0", 1);
constexpr size_t kMaxMessageLength = 2000;

/// Begins each message from the child. `number` is the milliseconds of a deadline, or else the
/// count of bytes that follow.
struct Header {
  enum class Kind : uint8_t { deadline, variables, result };
  Kind kind;
  Status status;
  uint64_t number;
  bool lacks_command;
  FaultClass fault;
};

bool send_all(const Fd& channel, const void* bytes, size_t size) {
  return std::cmp_equal(send(channel.get(), bytes, size, MSG_NOSIGNAL), size);
}

bool receive_all(const Fd& channel, void* bytes, size_t size) {
  return size == 0 || std::cmp_equal(recv(channel.get(), bytes, size, MSG_WAITALL), size);
}

void send_text(const Fd& channel, Header header, std::string_view text) {
  header.number = text.size();
  const std::string bytes =
      std::string(reinterpret_cast<const char*>(&header), sizeof header).append(text);
  if (!send_all(channel, bytes.data(), bytes.size())) _exit(1);
}

bool is_readable_by(const Fd& channel, Clock::time_point deadline) {
  for (pollfd readable{channel.get(), POLLIN, 0};;) {
    const auto left = std::chrono::ceil<Milliseconds>(deadline - Clock::now()).count();
    if (poll(&readable, 1, static_cast<int>(std::clamp<int64_t>(left, 0, 60'000))) > 0) return true;
    if (left <= 0) return false;
  }
}

}  // namespace

Prober::Prober(const Setup& setup, const Strings& variables) : setup_(setup) {
  auto [own_socket, child_socket] = connected_sockets();
  socket_ = std::move(own_socket);
  pid_ = checked(fork(), "cannot fork");
  setpgid(pid_, pid_);
  if (pid_ != 0) return;
  socket_ = std::move(child_socket);
  std::signal(SIGTERM, [](int /*signal*/) { kill(0, SIGKILL); });
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  try {
    // A child that gets stuck must not keep slurmd's pipe for our output open.
    close_inherited_files({socket_.get()});
    if (setup_.is_gate) leave_job_cgroups();
    replace_environment(variables);
    serve();
  } catch (const std::exception&) {
    _exit(1);  // The caller's handlers belong to the parent.
  }
  _exit(0);
}

Prober::~Prober() {
  if (is_lost_) return;
  socket_ = Fd();
  waitpid(pid_, nullptr, 0);
}

void Prober::serve() const {
  const auto allow = [&](Milliseconds time, Status meaning) {
    const Header header{Header::Kind::deadline, meaning, static_cast<uint64_t>(time.count())};
    send_all(socket_, &header, sizeof header);
  };
  Bash bash(setup_.scripts, setup_.may_act);
  for (size_t index = 0; receive_all(socket_, &index, sizeof index);) {
    const Strings before = own_environment();
    const Result result = evaluate(setup_.lines[index], bash,
                                   {.may_act = setup_.may_act,
                                    .reads_only_kernel_log = setup_.reads_only_kernel_log,
                                    .allow = allow},
                                   setup_.is_booting);
    if (const Strings after = own_environment(); after != before)
      send_text(socket_, {Header::Kind::variables}, join(after, kSeparator));
    send_text(socket_,
              {.kind = Header::Kind::result,
               .status = result.status,
               .lacks_command = result.lacks_command,
               .fault = result.fault.value_or(FaultClass::person)},
              truncate(result.message, kMaxMessageLength));
  }
}

Result Prober::abandon(Status status, std::string message) {
  is_lost_ = true;
  kill(-pid_, SIGKILL);
  for (int tries = 0; tries < 50 && waitpid(pid_, nullptr, WNOHANG) == 0; ++tries)
    poll(nullptr, 0, 1);
  return {status, std::move(message)};
}

Result Prober::run_line(size_t index, Strings& variables, Clock::time_point run_deadline) {
  const std::optional<Milliseconds> marked = setup_.lines[index].timeout;
  Milliseconds allowed = marked.value_or(setup_.timeout);
  Status if_late = Status::failed;
  auto deadline = Clock::now() + allowed;
  send_all(socket_, &index, sizeof index);
  while (is_readable_by(socket_, std::min(deadline, run_deadline))) {
    Header header{};
    if (!receive_all(socket_, &header, sizeof header))
      return abandon(Status::unknown, "the check's process crashed");
    if (header.kind == Header::Kind::deadline) {
      if_late = header.status;
      if (!marked) deadline = Clock::now() + (allowed = Milliseconds(header.number));
      continue;
    }
    std::string text(header.number, '\0');
    if (!receive_all(socket_, text.data(), text.size()))
      return abandon(Status::unknown, "the check's process crashed");
    if (header.kind == Header::Kind::result)
      return {header.status, std::move(text), header.lacks_command, header.fault};
    const std::vector<std::string_view> items = split(text, kSeparator);
    variables.assign(items.begin(), items.end());
  }
  if (run_deadline < deadline)
    return abandon(Status::unknown, "stopped, because the time for all checks has run out");
  return abandon(
      if_late, fmt::format("no answer within {:g} s", static_cast<double>(allowed.count()) / 1000));
}

}  // namespace steward::health
