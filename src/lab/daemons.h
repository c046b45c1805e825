#pragma once

#include "lab/children.h"
#include "lab/site.h"

namespace steward::lab {

/// The lab's daemons, as children of this process.
class Daemons : private Children {
 public:
  explicit Daemons(const Site& site) : Children(site.folder), site_(site) {}

  /// Starts each once those that it needs answer. Throws with the end of the log of one that dies.
  void start();
  void restart_controller();
  using Children::reap;

 private:
  void start_accounting();
  void start_controller();
  void start_nodes();

  const Site& site_;
};

}  // namespace steward::lab
