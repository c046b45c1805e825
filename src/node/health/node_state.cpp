#include "node/health/node_state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "core/config/config_files.h"

namespace steward::health {
namespace {

constexpr size_t kMaxStateFileSize = size_t{32} << 20;

std::string path_of(std::string_view name) {
  return fmt::format("{}/{}", NodeState::directory(), name);
}

/// Empty if the state directory is on a disk itself.
std::string persistent_path_of(std::string_view name) {
  const std::string directory = NodeState::persistent_directory();
  return directory == NodeState::directory() ? "" : fmt::format("{}/{}", directory, name);
}

/// One byte of the file stands for each device.
struct flock byte_of(dev_t device, short type) {
  struct flock range{};
  range.l_type = type;
  range.l_start = static_cast<off_t>(device & INT64_MAX / 2);
  range.l_len = 1;
  return range;
}

Fd open_removals(int flags) {
  return Fd(
      open((NodeState::directory() + "/removals").c_str(), flags | O_RDONLY | O_CLOEXEC, 0600));
}

}  // namespace

std::string NodeState::directory() {
  // Read once, as the variables of nhc.conf replace the environment.
  static const std::string kDirectory = environment_or("STEWARD_STATE", "/run/steward");
  return kDirectory;
}

void NodeState::save(const std::string& path, std::string_view text) {
  // Several prologs may write the file at the same time.
  const std::string temporary = fmt::format("{}.{}", path, getpid());
  mkdir(directory_of(path).c_str(), 0755);
  try {
    write_file(temporary, text, 0600);
    checked(rename(temporary.c_str(), path.c_str()), "cannot replace", path);
  } catch (const Error&) {
    unlink(temporary.c_str());
  }
}

std::string NodeState::load(const std::string& path) {
  try {
    return file_exists(path) ? read_file(path, kMaxStateFileSize) : "";
  } catch (const Error&) {
    return "";
  }
}

std::string NodeState::persistent_directory() {
  const std::string usual = directory();
  const bool is_in_memory = usual.starts_with("/run/") || usual.starts_with("/var/run/");
  return is_in_memory ? "/var/lib/steward-node" : usual;
}

void NodeState::save_persistent(const std::string& name, std::string_view text) {
  save(path_of(name), text);
  if (const std::string path = persistent_path_of(name); !path.empty()) save(path, text);
}

std::string NodeState::load_persistent(const std::string& name) {
  const std::string path = path_of(name);
  if (file_exists(path) || persistent_path_of(name).empty()) return load(path);
  std::string text = load(persistent_path_of(name));
  if (!text.empty()) save(path, text);
  return text;
}

void NodeState::save_last_good(const std::string& name, const ConfigFiles& files) {
  if (is_last_good(name, files)) return;
  const Fd writer = lock("saving-last-good");
  for (const std::string& path : {path_of(name), persistent_path_of(name)}) {
    if (path.empty()) continue;
    mkdir(directory_of(path).c_str(), 0755);
    try {
      steward::save_last_good(path, files);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the node works without the copy
    }
  }
}

std::optional<ConfigFiles> NodeState::load_last_good(const std::string& name) {
  const std::string path = path_of(name);
  // After a boot, load_persistent copies the file from the disk.
  if (!file_exists(path) && load_persistent(name).empty()) return std::nullopt;
  try {
    return read_last_good(file_exists(path) ? path : persistent_path_of(name));
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool NodeState::is_last_good(const std::string& name, const ConfigFiles& files) {
  const std::optional<ConfigFiles> saved = load_last_good(name);
  return saved && saved->main_path() == files.main_path() && saved->contents() == files.contents();
}

Fd NodeState::lock(const std::string& name) {
  using namespace std::chrono_literals;
  mkdir(directory().c_str(), 0755);
  Fd file(open(path_of(name + ".lock").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
  const auto deadline = Clock::now() + 10s;
  while (flock(file.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK &&
         Clock::now() < deadline)
    std::this_thread::sleep_for(5ms);
  return file;
}

void NodeState::note_drain(const std::string& node) { save(path_of("drained-" + node), ""); }

FileStamp NodeState::last_drain(const std::string& node) {
  return FileStamp::of(path_of("drained-" + node));
}

void NodeState::note_prolog_error(const std::string& node) {
  save(path_of("prolog-error-" + node), "");
}

void NodeState::forget_old_prolog_error(const std::string& node) {
  const std::string path = path_of("prolog-error-" + node);
  if (std::time(nullptr) - FileStamp::of(path).changed_seconds > 3600) unlink(path.c_str());
}

bool NodeState::has_prolog_error(const std::string& node) {
  return file_exists(path_of("prolog-error-" + node));
}

Fd NodeState::announce_removal(dev_t device) {
  Fd file = open_removals(O_CREAT);
  struct flock range = byte_of(device, F_RDLCK);
  fcntl(file.get(), F_OFD_SETLK, &range);
  return file;
}

bool NodeState::is_removal_announced(dev_t device) {
  struct flock range = byte_of(device, F_WRLCK);
  return fcntl(open_removals(0).get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

}  // namespace steward::health
