#pragma once

#include <sys/types.h>

#include "core/base/text.h"

/// A throwaway Slurm cluster on this machine, made of the real daemons.
namespace steward::lab {

struct Options {
  std::string directory;
  std::string config;         ///< A steward.yaml, used in place; if empty, an empty one in the lab.
  std::string slurm_conf;     ///< A file of lines to add to the lab's slurm.conf.
  std::string stock_lua;      ///< A job_submit.lua for Slurm's own Lua plugin, in place of ours.
  std::string backup_config;  ///< The backup controller's steward.yaml, if it has its own.
  unsigned nodes = 4;
  bool backup = false;
  bool accounting = false;
  bool second_cluster = false;
  bool postgres = false;
  bool broker = false;
  bool mail = false;
  bool auth_slurm = false;
  bool configless = false;
  bool node_plugin = false;
  bool namespaces = true;
  pid_t owner = 0;  ///< The lab ends when this process does.
};

std::string default_directory();

bool is_up(const std::string& directory);

/// Returns once the cluster takes jobs. If it cannot start, nothing is left running.
void up(Options options);

/// Runs a command inside, as `user` unless that is empty. Returns its exit code.
int run(const std::string& directory, const std::string& user, const Strings& command);

/// `verb` is stop, start or restart. A daemon keeps its saved state. Waits for the result.
void control(const std::string& directory, const std::string& verb, const std::string& daemon);

/// Ends every process of the lab and removes its directory. Returns false if there was no lab.
bool down(const std::string& directory);

}  // namespace steward::lab
