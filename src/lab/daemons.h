#pragma once

#include <functional>
#include <map>

#include "lab/site.h"

namespace steward::lab {

/// The lab's daemons, as children of this process.
class Daemons {
 public:
  explicit Daemons(const Site& site) : site_(site) {}

  /// Starts each once those that it needs answer. Throws with the end of the log of one that dies.
  void start();
  void restart_controller();
  /// Collects children that have ended, orphans too.
  void reap();

 private:
  void launch(const std::string& name, const Strings& command);
  void await(const std::string& name, const std::function<bool()>& is_ready);
  [[noreturn]] void fail(const std::string& name, std::string_view what) const;
  void start_accounting();
  void start_controller();
  void start_nodes();

  const Site& site_;
  std::map<std::string, pid_t> running_;
  Strings ended_;
};

}  // namespace steward::lab
