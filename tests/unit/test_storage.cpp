#include "test_storage.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>

#include "core/os/process.h"
#include "slurm/lab/postgres_server.h"

namespace steward::testing {
namespace {

class SharedPostgres {
 public:
  SharedPostgres() {
    chmod((directory_ / ".").c_str(), 0755);
    const lab::PostgresServer server(directory_ / "data", "unused");
    // The server ends with this process, even after a crash.
    Strings command{"setpriv", "--pdeathsig=QUIT"};
    std::ranges::copy(server.command(0), std::back_inserter(command));
    command.emplace_back("-F");
    pid_ = spawn(command, open_file(directory_ / "log", O_WRONLY | O_CREAT));
    if (!eventually([&] { return server.is_ready(); }))
      throw Error("PostgreSQL does not start: {}", read_file(directory_ / "log", 65536));
  }
  SharedPostgres(const SharedPostgres&) = delete;
  SharedPostgres& operator=(const SharedPostgres&) = delete;
  ~SharedPostgres() {
    kill(pid_, SIGQUIT);
    wait_for_child(pid_);
  }

  DatabaseLogin login(const std::string& database) const {
    return {fmt::format("postgresql://steward@/{}?host={}", database, directory_ / "data")};
  }

 private:
  TemporaryDirectory directory_;
  pid_t pid_;
};

}  // namespace

DatabaseLogin new_database() {
  static const SharedPostgres kServer;
  static int count = 0;
  const std::string name = fmt::format("test{}", ++count);
  Postgres(kServer.login("steward"), Postgres::Role::reader, "")
      .run_script("CREATE DATABASE " + name);
  return kServer.login(name);
}

void break_table(Store& store, std::string_view table, std::string_view operation) {
  if (store.engine() == Store::Engine::sqlite) {
    store.run_script(
        fmt::format("CREATE TRIGGER fault BEFORE {} ON {} BEGIN SELECT raise(FAIL, 'no room'); END",
                    operation, table));
    return;
  }
  store.run_script(
      fmt::format("CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no "
                  "room'; END $$;"
                  "CREATE TRIGGER fault BEFORE {} ON {} EXECUTE FUNCTION fault()",
                  operation, table));
}

void repair_table(Store& store, std::string_view table) {
  store.run_script(store.engine() == Store::Engine::sqlite
                       ? "DROP TRIGGER fault"
                       : fmt::format("DROP TRIGGER fault ON {}", table));
}

}  // namespace steward::testing
