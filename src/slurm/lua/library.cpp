#include "slurm/lua/library.h"

#include <array>

#include "core/base/text.h"
#include "slurm/api/api.h"
#include "slurm/controller/controller.h"

extern "C" {
#include <slurm/spank.h>  // slurm_info and its kin
void slurm_debug4(const char* format, ...);
int slurm_time_str2mins(const char* time);
}

namespace steward::slurm {
namespace {

/// A script may log a user's text, which must not forge a line.
std::string as_log_line(std::string_view message) {
  constexpr size_t kLongestLine = 64 << 10;
  while (message.ends_with('\n')) message.remove_suffix(1);
  return printable(truncate(message, kLongestLine));
}

std::vector<LuaConstant> all_constants() {
#define CONSTANT(name) \
  LuaConstant { #name, static_cast<double>(name) }
  std::vector<LuaConstant> constants{
      {"SUCCESS", SLURM_SUCCESS},
      {"ERROR", SLURM_ERROR},
      {"FAILURE", SLURM_ERROR},
      {"MAIL_JOB_TIME890", MAIL_JOB_TIME90},  // Slurm's own misspelling.
      CONSTANT(ALLOC_SID_ADMIN_HOLD),
      CONSTANT(ALLOC_SID_USER_HOLD),
      CONSTANT(GRES_DISABLE_BIND),
      CONSTANT(GRES_ENFORCE_BIND),
      CONSTANT(INFINITE),
      CONSTANT(INFINITE64),
      CONSTANT(JOB_SHARED_MCS),
      CONSTANT(JOB_SHARED_NONE),
      CONSTANT(JOB_SHARED_OK),
      CONSTANT(JOB_SHARED_USER),
      CONSTANT(KILL_INV_DEP),
      CONSTANT(MAIL_INVALID_DEPEND),
      CONSTANT(MAIL_JOB_BEGIN),
      CONSTANT(MAIL_JOB_END),
      CONSTANT(MAIL_JOB_FAIL),
      CONSTANT(MAIL_JOB_REQUEUE),
      CONSTANT(MAIL_JOB_STAGE_OUT),
      CONSTANT(MAIL_JOB_TIME100),
      CONSTANT(MAIL_JOB_TIME90),
      CONSTANT(MAIL_JOB_TIME80),
      CONSTANT(MAIL_JOB_TIME50),
      CONSTANT(MEM_PER_CPU),
      CONSTANT(NICE_OFFSET),
      CONSTANT(NO_KILL_INV_DEP),
      CONSTANT(NO_VAL),
      CONSTANT(NO_VAL8),
      CONSTANT(NO_VAL16),
      CONSTANT(NO_VAL64),
      CONSTANT(SHARED_FORCE),
      CONSTANT(SPREAD_JOB),
      CONSTANT(USE_MIN_NODES),
#if !STEWARD_SLURM_FROM(23, 2)
      CONSTANT(ESLURM_ACCESS_DENIED),
      CONSTANT(ESLURM_ACCOUNTING_POLICY),
      CONSTANT(ESLURM_INVALID_ACCOUNT),
      CONSTANT(ESLURM_INVALID_LICENSES),
      CONSTANT(ESLURM_INVALID_NODE_COUNT),
      CONSTANT(ESLURM_INVALID_TIME_LIMIT),
      CONSTANT(ESLURM_JOB_MISSING_SIZE_SPECIFICATION),
      CONSTANT(ESLURM_MISSING_TIME_LIMIT),
#endif
// These three came with patch releases of 23.11.
#ifdef GRES_ALLOW_TASK_SHARING
      CONSTANT(GRES_ALLOW_TASK_SHARING),
#endif
#ifdef GRES_ONE_TASK_PER_SHARING
      CONSTANT(GRES_MULT_TASKS_PER_SHARING),
      CONSTANT(GRES_ONE_TASK_PER_SHARING),
#endif
#if STEWARD_SLURM_FROM(24, 5)
      CONSTANT(STEPMGR_ENABLED),
#endif
#if STEWARD_SLURM_FROM(25, 11)
      CONSTANT(CONSOLIDATE_SEGMENTS),
      CONSTANT(EXPEDITED_REQUEUE),
      CONSTANT(SPREAD_SEGMENTS),
#endif
  };
#undef CONSTANT
#if STEWARD_SLURM_FROM(23, 2)
  for (const slurm_errtab_t& error : std::span(&slurm_errtab[0], slurm_errtab_size))
    constants.push_back({error.xe_name, static_cast<double>(error.xe_number)});
#endif
  return constants;
}

std::string& cluster_name() {
  static auto* const kName =
      new std::string(is_in_controller() ? controller_settings().cluster : "");
  return *kName;
}

}  // namespace

std::span<const LuaConstant> lua_constants() {
  // Never destroyed: a script may be loading while slurmctld exits.
  static const auto* const kConstants = new std::vector(all_constants());
  return *kConstants;
}

const char* cluster_name_for_script() { return cluster_name().c_str(); }

void give_scripts_cluster_name(std::string_view name) { cluster_name() = name; }

void log_for_script(int level, std::string_view message) {
  constexpr std::array<void (*)(const char*, ...), 6> kLevels{
      slurm_info, slurm_verbose, slurm_debug, slurm_debug2, slurm_debug3, slurm_debug4};
  if (level < 0) return;
  kLevels[std::min<size_t>(level, kLevels.size() - 1)]("lua: %s", as_log_line(message).c_str());
}

void log_error_for_script(std::string_view message) {
  slurm_error("lua: %s", as_log_line(message).c_str());
}

int minutes_of(const char* time) { return slurm_time_str2mins(time); }

}  // namespace steward::slurm
