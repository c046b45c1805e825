#include "commands/distribute/node_files.h"

#include <sys/stat.h>

#include <filesystem>

#include "commands/check/configuration.h"
#include "node/health/scripts.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

Strings paths_named_in(const Configuration& found) {
  Strings paths;
  if (found.node.health.is_given) {
    const std::string& file = found.node.health.file;
    paths.push_back(file);
    for (const health::Script& script : health::Scripts::beside(file).own)
      paths.push_back(script.path);
  }
  if (found.resctrl.is_given && file_exists(found.resctrl.file))
    paths.push_back(found.resctrl.file);
  for (const auto* hooks : {&found.node.node.on_start, &found.node.node.on_end}) {
    for (const node::Hook& hook : *hooks) {
      if (hook.command[0].find('/') != std::string::npos) paths.push_back(hook.command[0]);
    }
  }
  if (found.service.tls && !found.service.tls->ca_file.empty())
    paths.push_back(found.service.tls->ca_file);
  return paths;
}

Bundle::File read_public_file(const std::string& path) {
  struct stat status{};
  checked(stat(path.c_str(), &status), "cannot read", path);
  if ((status.st_mode & S_IROTH) == 0)
    throw Error(
        "{0} is private, and every user of the cluster can read what Slurm hands out. If it "
        "holds no secret, do 'chmod o+r {0}'",
        path);
  return {read_file(path, Bundle::kLargest), (status.st_mode & S_IXUSR) != 0};
}

}  // namespace

NodeFiles NodeFiles::of(const std::string& config) {
  // With "./" in this path, the paths that were relative in the file can be told from the others.
  const std::string directory = directory_of(std::filesystem::absolute(config).string()) + "/./";
  ConfigFiles files(directory + std::string(name_in(config)));
  NodeFiles found;
  for (const std::string& path : paths_named_in(Configuration::read(files))) {
    const std::filesystem::path whole = std::filesystem::path(path).lexically_normal();
    const std::string name =
        whole.lexically_relative(std::filesystem::path(directory).lexically_normal());
    if (path.starts_with(directory) && Bundle::can_hold(name)) {
      found.bundle.files[name] = read_public_file(whole);
    } else if (!contains(found.left_out, whole)) {
      found.left_out.push_back(whole);
    }
  }
  found.bundle.files["steward.yaml"] = read_public_file(config);
  if (found.bundle.text().size() > Bundle::kLargest)
    throw Error(
        "these files have more than the limit of {} bytes in all. Install large programs "
        "on the nodes, and name them by an absolute path",
        Bundle::kLargest);
  return found;
}

// In 22.05, every command on a host with no slurmd fails if the slurm.conf that it has fetched
// includes a file. Only the daemons read cgroup.conf.
std::string file_to_include_bundle(const SlurmSetup& setup) {
  return slurm::built_for().is_at_least(23, 2) ? setup.conf.path : setup.conf_file("cgroup.conf");
}

bool is_bundle_included(const SlurmSetup& setup) {
  const std::string including = file_to_include_bundle(setup);
  if (!file_exists(including)) return false;
  for (const auto& [path, text] : slurm::SlurmConf::read(including).contents) {
    for (const std::string_view line : lines_of(text)) {
      const std::vector<std::string_view> words = split(line.substr(0, line.find('#')), " \t\r");
      if (words.size() == 2 && lowercase(words[0]) == "include" && words[1] == Bundle::kFileName)
        return true;
    }
  }
  return false;
}

}  // namespace steward::commands
