#include "core/cli/program.h"

#include <unistd.h>

#include "core/cli/layout.h"
#include "core/cli/options.h"

namespace steward::cli {
namespace {

Program running;

}  // namespace

void write_error(std::string_view message) {
  std::fflush(stdout);
  std::fputs(fmt::format("{}: {}\n", running.name, printable(message)).c_str(), stderr);
}

void run(const Program& program, const std::function<int()>& body) {
  running = program;
  std::atexit([] { _exit(running.failure_status); });
  int status = program.failure_status;
  try {
    const int result = body();
    flush();
    status = result;
  } catch (const UsageError& error) {
    write_error(error.what());
    std::fputs(fmt::format("Usage: {}\nSee '{} --help'.\n", program.synopsis, program.name).c_str(),
               stderr);
    status = program.usage_status;
  } catch (const std::exception& error) {
    write_error(error.what());
  }
  _exit(status);
}

}  // namespace steward::cli
