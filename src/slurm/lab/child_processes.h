#pragma once

#include <functional>
#include <map>

#include "core/base/text.h"
#include "slurm/lab/directory.h"

namespace steward::lab {

/// Daemons that are children of this process, with their output in a lab's directory.
class Children {
 public:
  explicit Children(Directory directory) : directory_(std::move(directory)) {}

  void launch(const std::string& name, const Strings& command);
  /// Throws, with the end of its log, if any of them dies first.
  void await(const std::string& name, const std::function<bool()>& is_ready);
  /// With a new key. Returns once it answers.
  void start_munged(const std::string& program);
  bool is_running(const std::string& name) const { return running_.contains(name); }
  /// Also forgives those that have died.
  void stop(const std::string& name);
  /// Collects those that have ended, orphans too.
  void reap();

 private:
  [[noreturn]] void fail(const std::string& name, std::string_view what) const;

  Directory directory_;
  std::map<std::string, pid_t> running_;
  Strings ended_;
};

}  // namespace steward::lab
