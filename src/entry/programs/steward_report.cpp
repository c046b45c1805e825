// What spank_report.so runs in each srun: steward-report JOB STEP URL ROUTING_KEY USER. The
// password comes in the environment, which other users cannot read.
#include <unistd.h>

#include <csignal>

#include "server/notify/messages.h"
#include "slurm/api/installation.h"
#include "slurm/client/current_run.h"

namespace steward::commands {
namespace {

constexpr Milliseconds kBrokerTimeout{2000};
constexpr unsigned kTotalSeconds = 4;

void set_deadline() {
  std::signal(SIGALRM, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  alarm(kTotalSeconds);
}

/// Nullopt if it is unknown, because 0 would mean that the job is free.
std::optional<Factor> factor_of(const JobRun& run) {
  if (run.qos.empty() || !slurm::has_accounting()) return kNeutralFactor;
  try {
    return slurm::load_usage_factor(run.qos);
  } catch (const Error& error) {
    fmt::print(stderr, "spank/report: the usage factor is unknown: {}\n", error.what());
    return std::nullopt;
  }
}

void report(const Strings& arguments) {
  const auto job_id = arguments.size() == 5 ? parse_number(arguments[0]) : std::nullopt;
  if (!job_id) throw Error("only spank_report.so runs this program");
  set_deadline();
  slurm::client_settings();
  const JobRun run = slurm::load_current_run(static_cast<uint32_t>(*job_id));
  const notify::Message message = notify::step_message(run, factor_of(run), arguments[1]);
  const notify::Destination broker{.kind = notify::Destination::Kind::management,
                                   .url = arguments[2]};
  const Strings failures =
      notify::http_publisher(broker, environment_or("STEWARD_REPORT_PASSWORD", ""), kBrokerTimeout,
                             arguments[4])
          ->deliver({&message, 1}, arguments[3]);
  if (!failures[0].empty()) throw Error("{}", failures[0]);
}

}  // namespace
}  // namespace steward::commands

int main(int argc, char** argv) {
  try {
    steward::commands::report({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "spank/report: this step was not reported: %s\n", error.what());
    return 1;
  }
}
