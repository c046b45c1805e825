#pragma once

#include "slurm/lab/child_processes.h"
#include "slurm/lab/cluster_config.h"

namespace steward::lab {

/// The lab's daemons, as children of this process.
class Daemons : private Children {
 public:
  explicit Daemons(const Site& site) : Children(site.directory), site_(site) {}

  /// Starts each once those that it needs answer. Throws with the end of the log of one that dies.
  void start();
  void stop_one(const std::string& name);
  void start_one(const std::string& name);
  using Children::reap;

 private:
  struct Recipe {
    Strings command;
    std::function<bool()> is_ready;
    bool is_on_backup_host = false;
  };
  void add(const std::string& name, Recipe recipe);
  const Recipe& recipe_of(const std::string& name) const;
  void start_accounting();
  void start_nodes();
  void add_backup();
  void launch_from(const std::string& name, const Recipe& recipe);

  const Site& site_;
  std::map<std::string, Recipe> recipes_;
};

}  // namespace steward::lab
