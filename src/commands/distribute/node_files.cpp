#include "commands/distribute/node_files.h"

#include <sys/stat.h>

#include <filesystem>

#include "commands/check/configuration.h"
#include "core/os/exposure.h"
#include "core/os/unix_users.h"
#include "node/health/fingerprint.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

namespace fs = std::filesystem;

Strings health_files(const std::string& file) {
  const health::Scripts scripts = health::Scripts::beside(file);
  Strings paths = scripts.stock;
  paths.push_back(file);
  for (const health::Script& script : scripts.own) paths.push_back(script.path);
  if (!file_exists(file)) return paths;
  const TextFile text = TextFile::decode_for_shell(file, read_file(file, Bundle::kLargest));
  for (const health::Line& line : health::read_nhc_conf(text, {}, false)) {
    std::string sourced = health::path_sourced_by(line, file);
    if (!sourced.empty()) paths.push_back(std::move(sourced));
  }
  return paths;
}

Strings programs_of(const node::Settings& settings) {
  Strings paths;
  for (const auto* hooks : {&settings.on_start, &settings.on_end}) {
    for (const node::Hook& hook : *hooks) {
      if (hook.command[0].find('/') != std::string::npos) paths.push_back(hook.command[0]);
    }
  }
  return paths;
}

Strings paths_named_in(const Configuration& found) {
  Strings paths = programs_of(found.node.node);
  if (found.node.health.is_given)
    std::ranges::copy(health_files(found.node.health.file), std::back_inserter(paths));
  if (found.resctrl.is_given && file_exists(found.resctrl.file))
    paths.push_back(found.resctrl.file);
  if (found.service.tls && !found.service.tls->ca_file.empty())
    paths.push_back(found.service.tls->ca_file);
  return paths;
}

mode_t mode_of(const std::string& path) {
  struct stat status{};
  checked(stat(path.c_str(), &status), "cannot read", path);
  return status.st_mode;
}

void require_public(const std::string& path, mode_t needed) {
  if ((mode_of(path) & needed) != 0) return;
  throw Error(
      "{0} is private, and every user of the cluster can read what Slurm hands out. If it "
      "holds no secret, do 'chmod o+{1} {0}'",
      path, needed == S_IROTH ? 'r' : 'x');
}

/// The mode of steward.yaml's own directory does not count, as Slurm hands out files from it too.
Bundle::File read_public_file(const std::string& path, const std::string& directory,
                              uid_t slurm_user) {
  require_public(path, S_IROTH);
  const std::string own = fs::canonical(directory) / "";
  for (fs::path above = fs::canonical(path).parent_path(); !own.starts_with((above / "").string());
       above = above.parent_path())
    require_public(above, S_IXOTH);
  if (const auto exposure = write_exposure(path, slurm_user))
    throw Error("{} can change {}, and root would use it on every node. Fix: {}", exposure->who,
                exposure->path, exposure->fix);
  return {read_file(path, Bundle::kLargest), (mode_of(path) & S_IXUSR) != 0};
}

}  // namespace

NodeFiles NodeFiles::of(const std::string& config, const SlurmSetup& setup) {
  // With "./" in this path, the paths that were relative in the file can be told from the others.
  const std::string directory = directory_of(fs::absolute(config).string()) + "/./";
  ConfigFiles files(directory + std::string(name_in(config)));
  const Configuration settings = Configuration::read(files);
  const Strings programs = programs_of(settings.node.node);
  const uid_t slurm_user = uid_of(setup.slurm_user());
  NodeFiles found;
  for (const std::string& path : paths_named_in(settings)) {
    const fs::path whole = fs::path(path).lexically_normal();
    const std::string name = whole.lexically_relative(fs::path(directory).lexically_normal());
    const bool has_variable = name.find('$') != std::string::npos;
    if (path.starts_with(directory) && Bundle::can_hold(name) && !has_variable) {
      found.bundle.files[name] = read_public_file(whole, directory, slurm_user);
      if (contains(programs, path) && !found.bundle.files[name].is_program)
        throw Error("{0} is not executable. Fix: chmod +x {0}", whole.string());
    } else if (!contains(found.left_out, whole)) {
      found.left_out.push_back(whole);
    }
  }
  found.bundle.files["steward.yaml"] = read_public_file(config, directory, slurm_user);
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
