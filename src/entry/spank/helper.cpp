#include "entry/spank/helper.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "node/gate/protocol.h"

namespace steward::spank {
namespace {

std::string own_directory() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&own_directory), &self);
  const std::string plugin = self.dli_fname == nullptr ? "" : self.dli_fname;
  return plugin.substr(0, plugin.rfind('/') + 1);
}

void copy_to_log(int pipe) {
  FILE* stream = fdopen(pipe, "r");
  if (stream == nullptr) return;
  for (std::array<char, 4096> line{}; std::fgets(line.data(), line.size(), stream) != nullptr;) {
    line[std::strcspn(line.data(), "\n")] = '\0';
    if (std::string_view(line.data()).starts_with(node::kInfoPrefix)) {
      slurm_info("%s", line.data() + std::strlen(node::kInfoPrefix));
    } else {
      slurm_error("%s", line.data());
    }
  }
  std::fclose(stream);
}

}  // namespace

int run_beside(const char* program, std::vector<std::string> arguments, std::string variable) {
  std::string path = own_directory() + program;
  std::vector<char*> command{path.data()};
  for (std::string& each : arguments) command.push_back(each.data());
  command.push_back(nullptr);
  std::vector<char*> environment;
  if (!variable.empty()) environment.push_back(variable.data());
  for (char** each = environ; *each != nullptr; ++each) environment.push_back(*each);
  environment.push_back(nullptr);

  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) < 0)
    throw std::system_error(errno, std::generic_category(), path);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, pipe[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, pipe[1], STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, path.c_str(), &files, nullptr, command.data(), environment.data());
  posix_spawn_file_actions_destroy(&files);
  close(pipe[1]);
  copy_to_log(pipe[0]);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + path);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace steward::spank
