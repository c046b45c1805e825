#pragma once

#include <functional>

#include "slurm/lab/directory.h"

// The namespaces that keep a lab apart from its host.
namespace steward::lab {

/// The backup controller's host.
inline constexpr std::string_view kBackupHost = "backup";
inline constexpr std::string_view kBackupAddress = "127.0.0.2";

/// Makes this process's next child the first process of a new PID namespace. Without root that
/// takes a user namespace, in which we keep our uid. Returns false if the system allows neither.
bool unshare_processes();

/// In that child: gives it a network, host name and mounts of its own, and as root, the lab's
/// users.
void isolate(const Directory& directory);

/// Programs that `launch` starts have kBackupHost as their host name. Call it after isolate().
void on_backup_host(const std::function<void()>& launch);

/// Joins each namespace of a lab's first process that is not ours already. Only our next children
/// are among its processes.
void join_namespaces(pid_t init);

}  // namespace steward::lab
