#pragma once

#include "base/text.h"
#include "model/job_spec.h"

namespace steward::torque {

/// What all of a job's `-l` lists come to. A later word on a resource replaces an earlier one.
class Resources {
 public:
  /// Returns warnings of what Slurm cannot honour. Throws a UsageError.
  Strings add(std::string_view list);
  /// What is added from now on outranks what is there, as the command line does the script.
  void outrank_earlier() {
    ++layer_;
    set_in_this_layer_.clear();
  }

  /// For sbatch or salloc.
  Strings options() const;
  std::optional<int> nice() const { return nice_; }

 private:
  /// From `nodes=` or `select=`.
  struct Nodes {
    Number count;
    Number tasks_on_each;
    Number tasks;
    Number gpus_on_each;
    Number gpus;
    Strings hosts;
    Strings properties;
  };
  /// One of several resources that mean the same to Slurm.
  struct Choice {
    std::string name;
    uint64_t amount = 0;
    int rank = -1;
  };
  struct Reader;
  static const Reader* find_reader(std::string_view name);

  void forget_layout();
  void read_nodes(std::string_view text);
  void choose(Choice& choice, Choice other);
  void add_layout(Strings& options) const;

  int layer_ = 0;
  std::vector<Number Resources::*> set_in_this_layer_;
  Strings warnings_;
  Nodes nodes_;
  Choice time_;
  Choice memory_;
  Number tasks_;
  Number tasks_per_node_;
  Number mpi_tasks_per_node_;
  Number cpus_per_task_;
  Number cpus_per_node_;
  Number gpus_per_node_;
  Number accelerators_;
  Number temporary_disk_;
  bool wants_accelerator_ = false;
  std::string hosts_;
  std::string feature_;
  std::optional<int> nice_;
};

}  // namespace steward::torque
