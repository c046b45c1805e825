#include "node/usage/gpu_devices.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <fstream>
#include <sstream>

#include "slurm/api/host_list.h"
#include "slurm/conf/gres_report.h"

namespace steward::usage {
namespace {

/// From a line such as `gpu0/gi5/access 48`.
std::string mig_instance_with(unsigned minor, std::string_view mig_minors) {
  for (const std::string_view line : lines_of(mig_minors)) {
    const std::vector<std::string_view> words = split(line, "/ ");
    if (words.size() == 4 && words[1].starts_with("gi") && parse_number(words[3]) == minor)
      return fmt::format("{}/{}", words[0].substr(std::string_view("gpu").size()),
                         words[1].substr(2));
  }
  return "";
}

std::optional<unsigned> minor_of_device(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISCHR(status.st_mode)) return std::nullopt;
  return minor(status.st_rdev);
}

}  // namespace

Strings gpu_ids_by_index(
    std::string_view slurm_report, std::string_view mig_minors,
    const std::function<std::optional<unsigned>(const std::string&)>& minor_of) {
  Strings ids;
  for (const slurm::GpuLine& line : slurm::gpu_lines_in(slurm_report)) {
    const Strings files = slurm::expand_hosts(line.files);
    const size_t first = ids.size();
    ids.resize(first + line.count);
    if (files.size() == line.count) {
      for (size_t index = 0; index < files.size(); ++index) {
        if (const auto minor = minor_of(files[index])) ids[first + index] = std::to_string(*minor);
      }
    } else if (line.count == 1 && files.size() == 3) {
      // A MIG instance has the files of its GPU, its GPU instance and its compute instance.
      if (const auto minor = minor_of(files[1])) ids[first] = mig_instance_with(*minor, mig_minors);
    }
  }
  return ids;
}

Strings gpu_ids_by_index(const std::string& node) {
  std::ostringstream mig_minors;
  mig_minors << std::ifstream("/proc/driver/nvidia-caps/mig-minors").rdbuf();
  return gpu_ids_by_index(slurm::ask_slurmd_for_gres(node), mig_minors.str(), minor_of_device);
}

}  // namespace steward::usage
