#include "node/health/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>

#include "core/config/config_files.h"
#include "core/os/unix_users.h"

namespace steward::health {
namespace {

/// As in ps. A Java program's class path can have tens of kilobytes.
constexpr size_t kLongestCommand = size_t{128} << 10;

int proc_directory() {
  static const Fd kProc = open_file("/proc", O_PATH | O_DIRECTORY);
  return kProc.get();
}

}  // namespace

std::vector<Process> Process::all() {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir("/proc"), closedir);
  if (!directory) throw Error("cannot list /proc: {}", errno_text(errno));
  std::vector<Process> found;
  while (const dirent* entry = readdir(directory.get())) {
    if (const auto pid = parse_number(entry->d_name)) found.emplace_back(static_cast<pid_t>(*pid));
  }
  if (found.empty()) throw Error("/proc lists no process");
  return found;
}

std::string Process::read(const char* file) const {
  const std::string path = fmt::format("{}/{}", pid_, file);
  const Fd opened(openat(proc_directory(), path.c_str(), O_RDONLY | O_CLOEXEC));
  if (opened.get() < 0 && errno != ENOENT && errno != ESRCH)
    checked(-1, "cannot read process", path);
  std::string text;
  std::array<char, 4096> block;  // NOLINT(*-member-init): there are thousands to read
  ssize_t count = std::ssize(block);
  while (opened.get() >= 0 && count == std::ssize(block) && text.size() < kLongestCommand) {
    count = ::read(opened.get(), block.data(), block.size());
    text.append(block.data(), static_cast<size_t>(std::max<ssize_t>(count, 0)));
  }
  return text;
}

uid_t Process::uid() {
  struct stat status{};
  if (!uid_)
    uid_ =
        fstatat(proc_directory(), std::to_string(pid_).c_str(), &status, 0) < 0 ? 0 : status.st_uid;
  return *uid_;
}

const std::string& Process::command() {
  if (command_) return *command_;
  std::string text = read("cmdline");
  std::ranges::replace_if(text, [](char letter) { return letter == '\0' || letter == '\n'; }, ' ');
  text = trim(text);
  if (text.empty() && state().letter != 'X')
    text = fmt::format("[{}]{}", state().name, state().is_alive() ? "" : " <defunct>");
  return command_.emplace(std::move(text));
}

std::string Process::title() {
  std::string word = program();
  if (word.ends_with(':')) word.pop_back();
  return word;
}

bool Process::matches(const Match& match, bool is_whole_line) {
  if (is_whole_line) return match(command());
  const std::string word = program();
  return (match.finds(word) || (word.ends_with(':') && match.finds(title()))) != match.is_negated();
}

const Process::State& Process::state() {
  if (state_) return *state_;
  const std::string text = read("stat");
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  const auto fields = split(std::string_view(text).substr(close + 1), " ");
  if (close == std::string::npos || fields.size() < 22) return state_.emplace(State{});
  // By their numbers in proc(5).
  const auto field = [&](size_t number) { return parse_number(fields[number - 3]).value_or(0); };
  static const auto kTicks = static_cast<double>(sysconf(_SC_CLK_TCK));
  static const auto kPage = static_cast<uint64_t>(getpagesize());
  return state_.emplace(State{
      .letter = fields[0][0],
      .parent = static_cast<pid_t>(field(4)),
      .group = static_cast<pid_t>(field(5)),
      .cpu_seconds = static_cast<double>(field(14) + field(15)) / kTicks,
      .started = static_cast<double>(field(22)) / kTicks,
      .size = field(23) >> 10,
      .resident = field(24) * kPage >> 10,
      .name = text.substr(open + 1, close - open - 1),
  });
}

bool Process::kill() {
  Process now(pid_);
  return now.state().is_alive() && now.uid() == uid() && now.state().started == state().started &&
         ::kill(pid_, SIGKILL) == 0;
}

std::string Process::description() {
  return fmt::format("process {} ({}) of {}", pid_, truncate(program(), 60), user());
}

std::string Process::user_name(uid_t uid) {
  static std::map<uid_t, std::string> names;
  if (!names.contains(uid)) {
    const auto user = find_user(uid);
    names[uid] = user ? user->name : std::to_string(uid);
  }
  return names[uid];
}

std::vector<Process>& processes() {
  static std::vector<Process> list = [] {
    // Our own command line may well hold the name that a check looks for.
    std::vector<Process> others = Process::all();
    std::erase_if(others, [self = getpid(), parent = getppid()](const Process& each) {
      return each.pid() == self || each.pid() == parent;
    });
    return others;
  }();
  return list;
}

uid_t last_system_uid() {
  if (const auto set = parse_number(environment_or("MAX_SYS_UID", "")))
    return static_cast<uid_t>(*set);
  const std::string path = environment_or("LOGIN_DEFS_SRC", "/etc/login.defs");
  const std::string text = file_exists(path) ? read_file(path, size_t{1} << 20) : "";
  uint64_t last = 0;
  for (const std::string_view line : lines_of(text)) {
    if (!line.starts_with("UID_MIN") && !line.starts_with("SYS_UID_MAX")) continue;
    const uint64_t number = parse_number(split(line, " \t").back()).value_or(0);
    if (line.starts_with("SYS")) return static_cast<uid_t>(number == 0 ? 99 : number);
    last = number;
  }
  return static_cast<uid_t>(last > 1 ? last - 1 : 99);
}

double seconds_since_boot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

}  // namespace steward::health
