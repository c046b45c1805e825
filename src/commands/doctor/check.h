#pragma once

#include <array>

#include "commands/check/configuration.h"
#include "core/os/unix_users.h"

// A check inspects one aspect of a host and changes nothing. Each check runs in its own process
// with a timeout, so it may block, throw or change its user.
namespace steward::commands {

enum class Severity : uint8_t { ok, skipped, warning, fault };
inline constexpr std::array<std::string_view, 4> kSeverityNames{"ok", "skipped", "warning",
                                                                "fault"};
inline std::string_view name_of(Severity severity) {
  return kSeverityNames[static_cast<size_t>(severity)];
}

struct Finding {
  std::string check;
  Severity severity = Severity::ok;
  std::string message;
  std::string fix;  ///< Required for warnings and faults.
};

struct Host {
  SlurmSetup setup;
  std::string config_path;
  std::optional<Configuration> config;  ///< Nullopt if the file is invalid.
  std::string config_error;
  Strings config_warnings;
  Features features;
  /// One process for each name. Empty if /proc hides the processes of other users.
  std::map<std::string, pid_t, std::less<>> processes;

  bool runs(std::string_view name) const { return processes.contains(name); }
  bool has_config_file() const { return FileStamp::of(config_path).error != ENOENT; }
  bool should_run_stewardd() const;
  bool uses_munge() const;
  /// Throws if there is no such user.
  UnixUser slurm_user() const;
};

class Findings {
 public:
  void ok(std::string message) { add(Severity::ok, std::move(message), ""); }
  void skip(std::string message) { add(Severity::skipped, std::move(message), ""); }
  void warn(std::string message, std::string fix) {
    add(Severity::warning, std::move(message), std::move(fix));
  }
  void fault(std::string message, std::string fix) {
    add(Severity::fault, std::move(message), std::move(fix));
  }
  /// Ignores a message that was already added.
  void add(Severity severity, std::string message, std::string fix);

  std::vector<Finding> all;
};

// The checks, which are in checks/.
void check_configuration(const Host& host, Findings& findings);
void check_policy(const Host& host, Findings& findings);
void check_lines(const Host& host, Findings& findings);
void check_health_checks(const Host& host, Findings& findings);
void check_node_notices(const Host& host, Findings& findings);
void check_plugins(const Host& host, Findings& findings);
void check_secrets(const Host& host, Findings& findings);
void check_permissions(const Host& host, Findings& findings);
void check_munge(const Host& host, Findings& findings);
void check_auth_slurm(const Host& host, Findings& findings);
void check_bundle(const Host& host, Findings& findings);
void check_selinux(const Host& host, Findings& findings);
void check_daemons(const Host& host, Findings& findings);
void check_controller(const Host& host, Findings& findings);
void check_stewardd(const Host& host, Findings& findings);
void check_reload(const Host& host, Findings& findings);
void check_database(const Host& host, Findings& findings);
void check_job_mail(const Host& host, Findings& findings);
void check_usage(const Host& host, Findings& findings);
void check_fleet(const Host& host, Findings& findings);
void check_broker(const Host& host, Findings& findings);

/// Adds a fault for each path that an untrusted user can change. Returns true if there is none.
bool check_write_access(const Host& host, const Strings& paths, Findings& findings);

}  // namespace steward::commands
