#pragma once

#include <csignal>
#include <functional>
#include <map>

#include "core/base/text.h"
#include "slurm/lab/directory.h"

namespace steward::lab {

/// Daemons that are children of this process, with their output in a lab's directory.
class ChildProcesses {
 public:
  explicit ChildProcesses(Directory directory) : directory_(std::move(directory)) {}

  void launch(const std::string& name, const Strings& command);
  /// Throws, with the end of the daemon's log, if any daemon exits before `name` is ready.
  void await(const std::string& name, const std::function<bool()>& is_ready);
  /// Starts munged with a new key, and waits until it is ready.
  void start_munged(const std::string& program);
  bool is_running(const std::string& name) const { return running_.contains(name); }
  /// Also forgets the daemons that have exited, so that await() does not report them.
  void stop(const std::string& name, int signal = SIGTERM);
  /// Reaps the children that have exited, including adopted orphans.
  void reap();

 private:
  [[noreturn]] void fail(const std::string& name, std::string_view what) const;

  Directory directory_;
  std::map<std::string, pid_t> running_;
  Strings ended_;
};

}  // namespace steward::lab
