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
constexpr size_t kLongestMessage = 2000;

/// From the child. `number` is milliseconds for a deadline, and otherwise the bytes that follow.
struct Header {
  enum class Kind : uint8_t { deadline, variables, result };
  Kind kind;
  Status status;
  uint64_t number;
  bool lacks_command;
};

bool send_all(const Fd& line, const void* bytes, size_t size) {
  return std::cmp_equal(send(line.get(), bytes, size, MSG_NOSIGNAL), size);
}

bool receive_all(const Fd& line, void* bytes, size_t size) {
  return size == 0 || std::cmp_equal(recv(line.get(), bytes, size, MSG_WAITALL), size);
}

void send_text(const Fd& line, Header header, std::string_view text) {
  header.number = text.size();
  const std::string bytes =
      std::string(reinterpret_cast<const char*>(&header), sizeof header).append(text);
  if (!send_all(line, bytes.data(), bytes.size())) _exit(1);
}

bool is_readable_by(const Fd& line, Clock::time_point deadline) {
  for (pollfd readable{line.get(), POLLIN, 0};;) {
    const auto left = std::chrono::ceil<Milliseconds>(deadline - Clock::now()).count();
    if (poll(&readable, 1, static_cast<int>(std::clamp<int64_t>(left, 0, 60'000))) > 0) return true;
    if (left <= 0) return false;
  }
}

}  // namespace

Prober::Prober(const Setup& setup, const Strings& variables) : setup_(setup) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket");
  line_ = Fd(ends[0]);
  Fd childs_end(ends[1]);
  pid_ = checked(fork(), "cannot fork");
  setpgid(pid_, pid_);
  if (pid_ != 0) return;
  line_ = std::move(childs_end);
  std::signal(SIGTERM, [](int /*signal*/) { kill(0, SIGKILL); });
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  try {
    // If it gets stuck, it must not hold open what slurmd reads our output from.
    close_inherited_files({line_.get()});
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
  line_ = Fd();
  waitpid(pid_, nullptr, 0);
}

void Prober::serve() const {
  const auto allow = [&](Milliseconds time, Status meaning) {
    const Header header{Header::Kind::deadline, meaning, static_cast<uint64_t>(time.count())};
    send_all(line_, &header, sizeof header);
  };
  Bash bash(setup_.scripts, setup_.may_act);
  for (size_t index = 0; receive_all(line_, &index, sizeof index);) {
    const Strings before = own_environment();
    const Result result = evaluate(setup_.lines[index], bash,
                                   {.may_act = setup_.may_act, .allow = allow}, setup_.is_booting);
    if (const Strings after = own_environment(); after != before)
      send_text(line_, {Header::Kind::variables}, join(after, kSeparator));
    send_text(line_,
              {.kind = Header::Kind::result,
               .status = result.status,
               .lacks_command = result.lacks_command},
              truncate(result.message, kLongestMessage));
  }
}

Result Prober::lose(Status status, std::string message) {
  is_lost_ = true;
  kill(-pid_, SIGKILL);
  for (int tries = 0; tries < 50 && waitpid(pid_, nullptr, WNOHANG) == 0; ++tries)
    poll(nullptr, 0, 1);
  return {status, std::move(message)};
}

Result Prober::ask(size_t index, Strings& variables, Clock::time_point last_moment) {
  const std::optional<Milliseconds> marked = setup_.lines[index].timeout;
  Milliseconds allowed = marked.value_or(setup_.timeout);
  Status if_late = Status::failed;
  auto deadline = Clock::now() + allowed;
  send_all(line_, &index, sizeof index);
  while (is_readable_by(line_, std::min(deadline, last_moment))) {
    Header header{};
    if (!receive_all(line_, &header, sizeof header))
      return lose(Status::unknown, "its process crashed");
    if (header.kind == Header::Kind::deadline) {
      if_late = header.status;
      if (!marked) deadline = Clock::now() + (allowed = Milliseconds(header.number));
      continue;
    }
    std::string text(header.number, '\0');
    if (!receive_all(line_, text.data(), text.size()))
      return lose(Status::unknown, "its process crashed");
    if (header.kind == Header::Kind::result)
      return {header.status, std::move(text), header.lacks_command};
    const std::vector<std::string_view> items = split(text, kSeparator);
    variables.assign(items.begin(), items.end());
  }
  if (last_moment < deadline)
    return lose(Status::unknown, "cut off, as the whole run is out of time");
  return lose(if_late,
              fmt::format("no answer within {:g} s", static_cast<double>(allowed.count()) / 1000));
}

}  // namespace steward::health
