#include "slurm/lab/directory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/error.h"

namespace steward::lab {
namespace {

namespace fs = std::filesystem;

/// This file also marks a directory as a lab, which may be removed.
constexpr std::string_view kLock = "steward-lab.lock";
/// The path of a socket in it must fit in 108 bytes.
constexpr size_t kLongestPath = 80;

struct flock whole_file() {
  struct flock range{};
  range.l_type = F_WRLCK;
  return range;
}

}  // namespace

Directory::Directory(const std::string& path) : path_(fs::absolute(path).lexically_normal()) {
  if (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
  if (!is_valid_for_slurm(path_)) {
    throw Error(
        "Slurm cannot use the directory {}: choose one of at most {} letters, digits and /._-",
        path_, kLongestPath);
  }
}

bool Directory::is_valid_for_slurm(std::string_view path) {
  return path.size() <= kLongestPath &&
         path.find_first_of(" \t\n#%,:=\"'\\[]") == std::string_view::npos;
}

bool Directory::exists() const {
  struct stat status{};
  if (lstat(path_.c_str(), &status) < 0) return false;
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & S_IWOTH) != 0) {
    throw Error(
        "{} must be a directory that you own and that is not world-writable; choose another with "
        "--dir",
        path_);
  }
  if (!fs::is_empty(path_) && !file_exists(*this / kLock)) {
    throw Error("{} is not empty and is not a lab; choose another directory with --dir", path_);
  }
  return true;
}

void Directory::create() const {
  remove();
  if (!fs::exists(path_)) checked(mkdir(path_.c_str(), 0755), "cannot create", path_);
  write_file(*this / kLock, "");
  for (const char* name : {"etc", "dev", "home", "log", "run", "spool", "state"})
    make_directory(*this / name);
}

void Directory::remove() const {
  if (!exists()) return;
  std::error_code error;
  fs::remove_all(path_, error);
  // A mount point can only be emptied.
  if (error && !fs::is_empty(path_)) throw SystemError(error.value(), "cannot remove", path_);
}

Fd Directory::lock() const {
  Fd file = open_file(*this / kLock, O_RDWR);
  struct flock range = whole_file();
  if (fcntl(file.get(), F_SETLK, &range) < 0) throw Error("a lab is up in {} already", path_);
  return file;
}

pid_t Directory::supervisor() const {
  const Fd file(open((*this / kLock).c_str(), O_RDONLY | O_CLOEXEC));
  struct flock range = whole_file();
  if (fcntl(file.get(), F_GETLK, &range) < 0 || range.l_type == F_UNLCK) return 0;
  if (range.l_pid <= 0) throw Error("the lab in {} cannot be controlled from inside a lab", path_);
  return range.l_pid;
}

std::string Directory::read(std::string_view name) const {
  return read_file(*this / name, size_t{64} << 20);
}

}  // namespace steward::lab
