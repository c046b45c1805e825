#pragma once

#include "commands/torque/submit/chunks.h"

namespace steward::torque {

/// The combination of all `-l` lists of a job. A later value for a resource replaces an earlier
/// one.
class Resources {
 public:
  /// Returns a warning for each item that Slurm does not support. Throws a UsageError.
  Strings add(std::string_view list);
  /// Lists added after this call override the earlier ones, as the command line overrides the
  /// script.
  void start_overriding() {
    ++layer_;
    set_in_this_layer_.clear();
  }

  /// For sbatch or salloc.
  Strings options() const;
  /// Warnings about a request that Slurm and Torque interpret differently.
  Strings remarks() const;
  std::optional<int> nice() const { return nice_; }
  Number openmp_threads() const;

  struct Memory {
    std::string name;
    uint64_t mebibytes;
  };
  /// The memory that Torque would divide among several nodes, and that Slurm gives to each.
  std::optional<Memory> total_taken_per_node() const;

 private:
  /// From `nodes=`.
  struct Nodes {
    Number count;
    Number tasks_on_each;
    Number tasks;
    Number gpus_on_each;
    Number gpus;
    Strings hosts;
    std::string constraint;
  };
  /// One of several resources that mean the same to Slurm.
  struct Choice {
    std::string name;
    uint64_t amount = 0;
    int rank = -1;
    bool is_of_chunks = false;

    bool is_per_cpu() const { return name == "pmem" || name == "pvmem"; }
  };
  struct Reader;
  static const Reader* find_reader(std::string_view name);

  void reset_layout();
  void read_nodes(std::string_view text);
  void read_select(std::string_view text);
  void read_item(std::string_view item);
  void choose(Choice& choice, Choice other);
  Layout layout() const;
  Layout layout_of_chunks() const;
  void add_layout(const Layout& layout, Strings& options) const;
  void add_sizes(const Layout& layout, Strings& options) const;

  int layer_ = 0;
  std::vector<Number Resources::*> set_in_this_layer_;
  Strings warnings_;
  Nodes nodes_;
  std::vector<Chunk> chunks_;
  Placement placement_;
  Choice time_;
  Choice memory_;
  Number tasks_;
  Number tasks_per_node_;
  Number mpi_tasks_per_node_;
  Number cpus_per_task_;
  Number cpus_per_node_;
  Number threads_;
  Number gpus_per_node_;
  Number min_minutes_;
  Number accelerators_;
  Number temporary_disk_;
  bool is_disk_for_all_nodes_ = false;
  bool wants_accelerator_ = false;
  std::string hosts_;
  std::string feature_;
  std::string gpu_type_;
  std::string qos_;
  std::string reservation_;
  std::string exclusive_option_;
  std::optional<int> nice_;
};

}  // namespace steward::torque
