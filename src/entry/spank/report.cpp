// The entry points of spank_report.so, a replacement for the plugin of that name. The program
// steward-report does the work, so that srun neither loads a network library nor hangs on a broker.
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "entry/spank/helper.h"

namespace steward::spank {
namespace {

bool is_known(std::string_view argument) {
  constexpr std::array kNames{"rmq_api_url=", "username=", "password=", "routing_key="};
  return std::ranges::any_of(kNames, [&](const char* name) { return argument.starts_with(name); });
}

void report(spank_t spank, Arguments arguments) {
  const Step step = Step::of(spank);
  const auto given = [&](std::string_view name, std::string_view fallback) {
    return std::string(argument(arguments, name, fallback));
  };
  const int status = run_beside(
      "steward-report",
      {std::to_string(step.job), std::to_string(step.id),
       given("rmq_api_url", "http://localhost:15672/api/exchanges/%2F/amq.default/publish"),
       given("routing_key", "job_report"), given("username", "guest")},
      "STEWARD_REPORT_PASSWORD=" + given("password", "guest"));
  if (WIFSIGNALED(status)) slurm_error("spank/report: this step was not reported in time");
}

}  // namespace
}  // namespace steward::spank

extern "C" {

// NOLINTBEGIN(readability-identifier-naming,modernize-avoid-c-arrays): Slurm looks these up
extern const char plugin_name[] = "report";
extern const char plugin_type[] = "spank";
extern const unsigned plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned spank_plugin_version = 1;
// NOLINTEND(readability-identifier-naming,modernize-avoid-c-arrays)

int slurm_spank_local_user_init(spank_t spank, int count, char** words) {
  const steward::spank::Arguments arguments(words, static_cast<size_t>(count));
  const auto unknown = std::ranges::find_if_not(arguments, steward::spank::is_known);
  if (unknown != arguments.end()) {
    slurm_error("spank/report: unknown configuration option: %s", *unknown);
    return -1;
  }
  steward::spank::guarded([&] { steward::spank::report(spank, arguments); });
  return 0;
}

}  // extern "C"
