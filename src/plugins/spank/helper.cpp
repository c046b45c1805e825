#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <string>
#include <system_error>
#include <vector>

#include "node/protocol.h"
#include "plugins/spank/hooks.h"

namespace steward::spank {
namespace {

std::string helper_path() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&helper_path), &self);
  const std::string plugin = self.dli_fname == nullptr ? "" : self.dli_fname;
  return plugin.substr(0, plugin.rfind('/') + 1) + "steward-node";
}

void copy_to_log(int pipe) {
  FILE* stream = fdopen(pipe, "r");
  if (stream == nullptr) return;
  for (std::array<char, 4096> line{}; std::fgets(line.data(), line.size(), stream) != nullptr;) {
    slurm_error("%.*s", static_cast<int>(std::strcspn(line.data(), "\n")), line.data());
  }
  std::fclose(stream);
}

/// Returns its wait status.
int run(const char* stage, Arguments arguments) {
  std::string path = helper_path();
  std::vector<char*> command{path.data(), const_cast<char*>(stage)};
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.push_back(nullptr);

  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) < 0)
    throw std::system_error(errno, std::generic_category(), path);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, pipe[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, pipe[1], STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, path.c_str(), &files, nullptr, command.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  close(pipe[1]);
  copy_to_log(pipe[0]);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + path);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

bool run_helper(const char* stage, Arguments arguments) noexcept {
  int status = 0;
  guarded([&] { status = run(stage, arguments); });
  if (WIFSIGNALED(status))
    slurm_error("steward: the %s was ended by signal %d", stage, WTERMSIG(status));
  return !WIFEXITED(status) || WEXITSTATUS(status) != node::kDoNotStart;
}

}  // namespace steward::spank
