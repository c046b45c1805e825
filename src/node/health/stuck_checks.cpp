#include "node/health/stuck_checks.h"

#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "node/health/node_state.h"
#include "node/health/processes.h"

namespace steward::health {
namespace {

std::string note_for(std::string_view check) {
  return fmt::format("{}/killed-{:x}", NodeState::directory(),
                     std::hash<std::string_view>()(check));
}

}  // namespace

void note_killed(std::string_view check, pid_t group) {
  std::error_code ignored;
  mkdir(NodeState::directory().c_str(), 0755);
  std::filesystem::remove(note_for(check), ignored);
  // A link's text needs no block of the file system.
  std::filesystem::create_symlink(fmt::format("{} {:.0f}", group, seconds_since_boot() + 1),
                                  note_for(check), ignored);
}

pid_t still_stuck(std::string_view check) {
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

}  // namespace steward::health
