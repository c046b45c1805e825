#pragma once

#include <array>

#include "commands/check/configuration.h"
#include "core/os/unix_users.h"

// An exam looks at one side of a host, changes nothing, and notes what it finds. Each runs in a
// process of its own with a deadline, so it may block, throw or change its user.
namespace steward::commands {

enum class Grade : uint8_t { ok, skipped, warning, fault };
inline constexpr std::array<std::string_view, 4> kGradeNames{"ok", "skipped", "warning", "fault"};
inline std::string_view name_of(Grade grade) { return kGradeNames[static_cast<size_t>(grade)]; }

struct Finding {
  std::string exam;
  Grade grade = Grade::ok;
  std::string message;
  std::string remedy;  ///< Every warning and fault has one.
};

struct Host {
  Survey survey;
  std::string config_path;
  std::optional<Configuration> config;  ///< Unless it is missing or wrong.
  std::string config_error;
  Strings config_warnings;
  Parts parts;
  /// One for each name. Empty if /proc hides other users'.
  std::map<std::string, pid_t, std::less<>> processes;

  bool runs(std::string_view name) const { return processes.contains(name); }
  bool has_config_file() const { return FileStamp::of(config_path).error != ENOENT; }
  bool should_run_stewardd() const;
  /// Empty for munge's usual one.
  std::string munge_socket() const;
  bool uses_munge() const;
  /// Throws if there is no such user.
  UnixUser slurm_user() const;
};

class Notes {
 public:
  void ok(std::string message) { add(Grade::ok, std::move(message), ""); }
  void skip(std::string message) { add(Grade::skipped, std::move(message), ""); }
  void warn(std::string message, std::string remedy) {
    add(Grade::warning, std::move(message), std::move(remedy));
  }
  void fault(std::string message, std::string remedy) {
    add(Grade::fault, std::move(message), std::move(remedy));
  }
  /// What is noted already is not noted again.
  void add(Grade grade, std::string message, std::string remedy);

  std::vector<Finding> findings;
};

// In exams/configuration.cpp.
void examine_configuration(const Host& host, Notes& notes);
void examine_policy(const Host& host, Notes& notes);
void examine_lines(const Host& host, Notes& notes);
// In exams/health.cpp.
void examine_health_checks(const Host& host, Notes& notes);
void examine_node_notices(const Host& host, Notes& notes);
// In exams/plugins.cpp.
void examine_plugins(const Host& host, Notes& notes);
// In exams/permissions.cpp.
void examine_secrets(const Host& host, Notes& notes);
void examine_permissions(const Host& host, Notes& notes);
/// Notes each of these that another can change. Returns whether none can be.
bool require_safe(const Host& host, const Strings& paths, Notes& notes);
// In exams/daemons.cpp.
void examine_munge(const Host& host, Notes& notes);
void examine_daemons(const Host& host, Notes& notes);
void examine_controller(const Host& host, Notes& notes);
// In exams/service.cpp.
void examine_stewardd(const Host& host, Notes& notes);
void examine_broker(const Host& host, Notes& notes);

}  // namespace steward::commands
