#pragma once

#include "core/config/config_files.h"
#include "core/model/job_spec.h"
#include "core/model/script_value.h"
#include "policy/lua/settings.h"

// The messages between the process that decides and steward-lua, the helper that runs the modules.
// The deciding process keeps the job. The helper gets a copy of its plain fields, reports each
// assignment, and asks for everything else when a script reads it.
namespace steward::policy::lua {

/// The descriptors that the helper starts with.
enum HelperFd : uint8_t { kSocketFd = 3, kLifelineFd, kProgramFd };
/// The helper's exit code if its argument is not its own build_name().
inline constexpr int kOtherBuild = 125;
std::string build_name();

/// How a module's function, or the search for an answer, ended.
enum class Ending : uint8_t { returned, error, over_limit, not_yet_known };

using Values = std::vector<ScriptValue>;

// To the helper.

struct Start {
  Settings settings;
  ConfigFiles::Contents sources;  ///< Lua files by their paths.
  bool asks_for_sources = false;  ///< Otherwise the helper reads any other file from the disk.
  std::string cluster_name;

  auto members() { return std::tie(settings, sources, asks_for_sources, cluster_name); }
};

struct Answer {
  Ending ending = Ending::returned;
  Values values;
  std::string cause;

  auto members() { return std::tie(ending, values, cause); }
};

/// Calls these modules in order, until one of them does not accept the job, or makes a change that
/// the deciding process must confirm.
struct Run {
  std::vector<size_t> modules;
  bool is_new_request = false;
  bool has_new_partitions = false;
  Number updated_job;
  uint32_t sender = 0;
  bool has_environment = false;
  Values job;  ///< See JobDesc::plain_values().
  Answer user_name;
  Answer usable_partitions;

  auto members() {
    return std::tie(modules, is_new_request, has_new_partitions, updated_job, sender,
                    has_environment, job, user_name, usable_partitions);
  }
};

using ToHelper = std::variant<Start, Run, Answer>;

// From the helper.

/// The top level of this module is about to run.
struct Loading {
  size_t module = 0;
};

struct Loaded {
  std::vector<Functions> functions;
  std::string failure;

  auto members() { return std::tie(functions, failure); }
};

/// The file and line that a slow or crashing module has reached.
struct Position {
  std::string text;

  auto members() { return std::tie(text); }
};

struct Assign {
  std::string field;
  ScriptValue value;

  auto members() { return std::tie(field, value); }
};

struct UserMessage {
  std::string text;

  auto members() { return std::tie(text); }
};

struct LogLine {
  bool is_error = false;
  int level = 0;  ///< As for slurm.log.
  std::string text;

  auto members() { return std::tie(is_error, level, text); }
};

struct Question {
  enum class Topic : uint8_t {
    source,             ///< The bytes of the file `name`, or no value.
    job_desc_field,     ///< One value.
    job_rec_field,      ///< One value, of the job `job_id`.
    job_rec_column,     ///< The id and the value of the field `name`, for each job.
    job_ids,            ///< A value for each job.
    last_job_change,    ///< One value, or none outside a controller.
    partition,          ///< The name and the value of each field.
    reservation,        ///< The same.
    reservation_names,  ///< A value for each reservation.
    qos_priority,       ///< One value, or none.
  };

  Topic topic = Topic::source;
  std::string name;
  uint32_t job_id = 0;

  auto members() { return std::tie(topic, name, job_id); }
};

/// A module's function has ended.
struct CallResult {
  Ending ending = Ending::returned;
  int result = 0;
  std::string cause;
  uint64_t nanoseconds = 0;
  bool goes_on = false;  ///< The helper is already running the next module.

  auto members() { return std::tie(ending, result, cause, nanoseconds, goes_on); }
};

using FromHelper =
    std::variant<Loading, Loaded, Position, Assign, UserMessage, LogLine, Question, CallResult>;

}  // namespace steward::policy::lua
