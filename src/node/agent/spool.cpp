#include "node/agent/spool.h"

#include <unistd.h>

#include "core/base/error.h"
#include "core/model/measurement_format.h"
#include "core/os/file.h"

namespace steward::agent {

Spool::Spool(std::string directory, size_t most_reports)
    : directory_(std::move(directory)), most_reports_(most_reports) {
  if (!file_exists(directory_)) return;
  for (std::string& name : list_directory(directory_, SIZE_MAX)) names_.insert(std::move(name));
}

void Spool::add(const NodeReport& report) {
  const std::string name = fmt::format("{:015}-{}", report.began, report.job_id);
  const std::lock_guard lock(mutex_);
  // After a crash, the agent may finish a job again from an older state.
  if (names_.contains(name)) return;
  if (names_.size() >= most_reports_) {
    full_.report(fmt::format("{} is full, so the oldest reports are lost", directory_));
    remove_locked(std::string(*names_.begin()));
  }
  make_directory(directory_of(directory_));
  make_directory(directory_, 0700);
  // Jobs wait for this thread, so it does not wait for the disk.
  write_file(fmt::format("{}/{}", directory_, name), serialized(report), 0600);
  names_.insert(name);
}

Spool::Batch Spool::oldest(size_t bytes) {
  const std::lock_guard lock(mutex_);
  Batch batch;
  size_t size = 0;
  for (auto next = names_.begin(); next != names_.end();) {
    const std::string name = *next++;
    try {
      std::string text = read_file(fmt::format("{}/{}", directory_, name), bytes);
      read_node_report(text);
      size += text.size();
      if (size > bytes) break;
      batch.names.push_back(name);
      batch.reports.push_back(std::move(text));
    } catch (const SystemError& error) {
      // The cause may be temporary, such as a lack of memory.
      unreadable_.report(error.what());
      if (error.code == ENOENT) remove_locked(name);
    } catch (const Error& error) {
      log::error("{}/{} is damaged, and is removed: {}", directory_, name, error.what());
      remove_locked(name);
    }
  }
  return batch;
}

void Spool::remove(const Strings& names) {
  const std::lock_guard lock(mutex_);
  for (const std::string& name : names) remove_locked(name);
  if (!names_.empty()) return;
  full_.clear();
  unreadable_.clear();
}

void Spool::remove_locked(const std::string& name) {
  unlink(fmt::format("{}/{}", directory_, name).c_str());
  names_.erase(name);
}

}  // namespace steward::agent
