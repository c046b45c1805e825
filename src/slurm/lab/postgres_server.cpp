#include "slurm/lab/postgres_server.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/os/environment.h"
#include "core/os/process.h"
#include "slurm/conf/slurm_conf.h"

namespace steward::lab {
namespace {

constexpr uid_t kNobody = 65534;

/// Debian keeps the server's programs out of the PATH.
Strings postgres_command(const std::string& program, const Strings& arguments) {
  const Strings on_debian = slurm::matching_paths("/usr/lib/postgresql/*/bin/" + program);
  Strings command{"env", "--chdir=/"};
  if (geteuid() == 0)
    command.insert(command.end(),
                   {"setpriv", fmt::format("--reuid={}", kNobody),
                    fmt::format("--regid={}", kNobody), "--clear-groups", "--pdeathsig=keep"});
  const std::string chosen = environment_or("STEWARD_POSTGRES_BIN", "");
  if (!chosen.empty()) {
    command.push_back(fmt::format("{}/{}", chosen, program));
  } else {
    command.push_back(on_debian.empty() ? program : on_debian.back());
  }
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

}  // namespace

PostgresServer::PostgresServer(std::string directory, const std::string& password)
    : directory_(std::move(directory)) {
  constexpr auto kTimeout = std::chrono::minutes(2);
  make_directory(directory_, 0700);
  if (geteuid() == 0)
    checked(chown(directory_.c_str(), kNobody, kNobody), "cannot change the owner of", directory_);
  run_program(postgres_command("initdb", {"--pgdata=" + directory_, "--username=postgres",
                                          "--encoding=UTF8", "--no-locale", "--no-sync",
                                          "--auth-local=trust", "--auth-host=scram-sha-256"}),
              kTimeout);
  const std::string script = directory_ + "/lab.sql";
  write_file(script, fmt::format("CREATE ROLE steward LOGIN CREATEDB PASSWORD '{}'\n"
                                 "CREATE DATABASE steward OWNER steward\n",
                                 password));
  const Fd input = open_file(script, O_RDONLY);
  run_program(
      postgres_command("postgres", {"--single", "-F", "-D", directory_, "-c", "exit_on_error=on",
                                    "-c", "password_encryption=scram-sha-256", "postgres"}),
      kTimeout, {.input = &input});
}

Strings PostgresServer::command(unsigned port) const {
  Strings arguments{"-D", directory_, "-k", directory_, "-h", port == 0 ? "" : "127.0.0.1"};
  // By default its shared memory is in the host's /dev/shm, and stays there if the server is
  // killed.
  arguments.insert(arguments.end(), {"-c", "dynamic_shared_memory_type=mmap"});
  if (port != 0) arguments.insert(arguments.end(), {"-p", std::to_string(port)});
  return postgres_command("postgres", arguments);
}

bool PostgresServer::is_ready() const {
  try {
    const std::string state = read_file(directory_ + "/postmaster.pid", 4096);
    return state.find("\nready") != std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace steward::lab
