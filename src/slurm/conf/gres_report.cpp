#include "slurm/conf/gres_report.h"

#include "build_info.h"
#include "core/os/process.h"

namespace steward::slurm {
namespace {

constexpr uint64_t kMaxGpus = 4096;

std::string gres_field(std::string_view line, const std::string& name) {
  const size_t start = line.find(' ' + name + '=');
  if (start == std::string_view::npos) return "";
  line.remove_prefix(start + name.size() + 2);
  return std::string(line.substr(0, line.find(' ')));
}

}  // namespace

std::string ask_slurmd_for_gres(const std::string& node) {
  const std::string built_for = fmt::format("{}/slurmd", build_info::kSlurmSbinDir);
  return run_program({file_exists(built_for) ? built_for : "slurmd", "-G", "-N", node},
                     std::chrono::seconds(30));
}

std::vector<GpuLine> gpu_lines_in(std::string_view report) {
  std::vector<GpuLine> gpus;
  for (const std::string_view line : lines_of(report)) {
    if (line.find("Gres Name=gpu ") == std::string_view::npos) continue;
    gpus.push_back({std::min(parse_number(gres_field(line, "Count")).value_or(0), kMaxGpus),
                    gres_field(line, "Type"), gres_field(line, "File"), gres_field(line, "Cores")});
  }
  return gpus;
}

}  // namespace steward::slurm
