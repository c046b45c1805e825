// `steward health` under a name of its own, for HealthCheckProgram, which takes no arguments.
#include "commands/health/health.h"
#include "core/os/host.h"

int main(int argc, char** argv) {
  return steward::commands::health({steward::own_program_path()}, {argv + 1, argv + argc});
}
