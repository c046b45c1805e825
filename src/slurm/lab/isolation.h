#pragma once

#include <functional>

#include "core/base/text.h"
#include "slurm/lab/directory.h"

// The namespaces that isolate a lab from its host.
namespace steward::lab {

/// The backup controller's host.
inline constexpr std::string_view kBackupHost = "backup";
inline constexpr std::string_view kBackupAddress = "127.0.0.2";

/// Makes this process's next child the first process of a new PID namespace. Without root this also
/// needs a user namespace, which keeps our uid. Returns false if the system does not allow it.
bool unshare_processes();

/// Gives that child its own network, host name and mounts. As root, also adds the lab's users.
void isolate(const Directory& directory);

/// Programs that `launch` starts have kBackupHost as their host name. Call it after isolate().
void on_backup_host(const std::function<void()>& launch);

/// Joins the namespaces of a lab's first process. The PID namespace applies only to later children.
void join_namespaces(pid_t init);

/// Enters a mount namespace of its own; a user other than root also enters a user namespace.
void unshare_mounts();

/// Mounts an empty /run, in which Slurm's daemons make their sockets. The `kept` directories of the
/// old /run stay visible. The caller must have its own mount namespace.
void replace_run_directory(const Strings& kept);

}  // namespace steward::lab
