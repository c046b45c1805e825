#include "node/gate/distributed_config.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/config/bundle.h"
#include "core/config/config_files.h"
#include "core/os/exposure.h"
#include "core/os/unix_users.h"
#include "slurm/api/installation.h"
#include "slurm/conf/slurm_conf.h"

namespace steward::node {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCopyPrefix = "config-";

std::string target_of(const std::string& link) {
  std::error_code ignored;
  return fs::read_symlink(link, ignored);
}

void write_files(const Bundle& bundle, const std::string& directory) {
  fs::remove_all(directory);  // From an attempt that was interrupted, or an earlier use.
  for (const auto& [name, file] : bundle.files) {
    const std::string path = fmt::format("{}/{}", directory, name);
    fs::create_directories(directory_of(path));
    replace_file(path, file.bytes, file.is_program ? 0755 : 0644);
  }
}

/// Debian gives slurmd's spool directory to SlurmUser, who can run anything as root anyway. So can
/// anyone who could change the slurm.conf that names that user.
uid_t trusted_user(const std::string& bundle_path) {
  const std::string conf = path_beside(bundle_path, "slurm.conf");
  return file_exists(conf) ? uid_of(slurm::SlurmConf::read(conf).value("SlurmUser", "root"))
                           : geteuid();
}

}  // namespace

void unpack_bundle(const std::string& bundle_path, const std::string& config_path) {
  const std::string link = directory_of(config_path);
  const std::string parent = directory_of(link);
  const std::string text = read_file(bundle_path, Bundle::kLargest);
  const std::string name = fmt::format("{}{:016x}", kCopyPrefix, stable_hash(text));
  if (target_of(link) == name && file_exists(config_path)) return;

  // slurmd writes the bundle with slurm.conf, which names programs for root to run as well.
  if (const auto exposure = write_exposure(bundle_path, trusted_user(bundle_path)))
    throw Error("{} can change {}, so {} may not be the controller's. Fix: {}", exposure->who,
                exposure->path, bundle_path, exposure->fix);
  const Bundle bundle = Bundle::parse(text, bundle_path);

  make_directory(parent);
  const Fd lock = open_file(parent + "/config.lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
  checked(flock(lock.get(), LOCK_EX), "cannot lock", parent);
  const std::string previous = target_of(link);
  if (previous == name && file_exists(config_path)) return;
  write_files(bundle, fmt::format("{}/{}", parent, name));
  fs::remove(link + ".next");
  fs::create_symlink(name, link + ".next");
  fs::rename(link + ".next", link);
  // A script of the previous copy may still be running.
  for (const std::string& each : list_directory(parent, 100'000)) {
    if (each.starts_with(kCopyPrefix) && each != name && each != previous)
      fs::remove_all(fmt::format("{}/{}", parent, each));
  }
}

std::string find_node_config() {
  std::string found = find_config(slurm::slurm_conf_path());
  const std::string unpacked = unpacked_config_path();
  const std::string bundle = path_beside(slurm::slurm_conf_in_use(), Bundle::kFileName);
  const bool has_own_file = found != unpacked && FileStamp::of(found).error != ENOENT;
  const std::string directory = directory_of(directory_of(unpacked));
  if (has_own_file || !file_exists(bundle) ||
      (access(directory.c_str(), W_OK) < 0 && geteuid() != 0))
    return found;
  const mode_t own_mask = umask(022);
  try {
    unpack_bundle(bundle, unpacked);
  } catch (const std::exception& error) {
    log::error("the controller's configuration is not in force: {}", error.what());
  }
  umask(own_mask);
  return find_config(slurm::slurm_conf_path());
}

}  // namespace steward::node
