#include "health/node_state.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/config.h"
#include "health/processes.h"

namespace steward::health {
namespace {

std::string note_for(std::string_view check) {
  return fmt::format("{}/killed-{:x}", NodeState::folder(), std::hash<std::string_view>()(check));
}

/// One byte of the file stands for each device.
struct flock byte_of(dev_t device, short type) {
  struct flock range{};
  range.l_type = type;
  range.l_start = static_cast<off_t>(device & INT64_MAX / 2);
  range.l_len = 1;
  return range;
}

Fd open_removals(int flags) {
  return Fd(open((NodeState::folder() + "/removals").c_str(), flags | O_RDONLY | O_CLOEXEC, 0600));
}

}  // namespace

std::string NodeState::folder() {
  // Read once, as the variables of nhc.conf replace the environment.
  static const std::string kFolder = environment_or("STEWARD_STATE", "/run/steward");
  return kFolder;
}

void NodeState::save(const std::string& path, std::string_view text) {
  // Several prologs may be at it.
  const std::string draft = fmt::format("{}.{}", path, getpid());
  mkdir(folder().c_str(), 0755);
  try {
    write_file(draft, text);
    checked(rename(draft.c_str(), path.c_str()), "cannot replace", path);
  } catch (const Error&) {
    unlink(draft.c_str());
  }
}

void NodeState::note_killed(std::string_view check, pid_t group) {
  std::error_code ignored;
  mkdir(folder().c_str(), 0755);
  std::filesystem::remove(note_for(check), ignored);
  // A link's text needs no block of the file system.
  std::filesystem::create_symlink(fmt::format("{} {:.0f}", group, seconds_since_boot() + 1),
                                  note_for(check), ignored);
}

pid_t NodeState::still_stuck(std::string_view check) {
  std::error_code error;
  const std::string note = std::filesystem::read_symlink(note_for(check), error);
  const std::vector<std::string_view> words = split(note, " ");
  if (words.size() != 2) return 0;
  const auto group = static_cast<pid_t>(parse_number(words[0]).value_or(0));
  const auto killed = static_cast<double>(parse_number(words[1]).value_or(0));
  if (group > 1 && kill(-group, 0) == 0) {
    for (Process& process : Process::all()) {
      const Process::State& state = process.state();
      if (state.group == group && state.is_alive() && state.started <= killed) return process.pid();
    }
  }
  std::filesystem::remove(note_for(check), error);
  return 0;
}

Fd NodeState::announce_removal(dev_t device) {
  Fd file = open_removals(O_CREAT);
  struct flock range = byte_of(device, F_RDLCK);
  fcntl(file.get(), F_OFD_SETLK, &range);
  return file;
}

bool NodeState::is_removal_announced(dev_t device) {
  struct flock range = byte_of(device, F_WRLCK);
  return fcntl(open_removals(0).get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

}  // namespace steward::health
