#pragma once

#include <memory>

#include "core/model/job_fields.h"
#include "core/model/request.h"
#include "core/model/script_value.h"
#include "slurm/controller/controller.h"

namespace steward::slurm {

/// Slurm's own descriptor of a request, and the controller that got it. Both are valid only while
/// the controller waits for the answer.
struct LiveRequest {
  const void* descriptor = nullptr;
  const Controller* controller = nullptr;

  /// False for a request from the decision log, of which there is only the Request.
  explicit operator bool() const { return descriptor != nullptr; }
};

/// A script's `job_desc`: a scratch copy of the descriptor, whose changes Slurm never sees.
class JobDesc {
 public:
  /// What a script may assign to a field.
  enum class Takes : uint8_t { unknown_field, nothing, text, number };
  static Takes takes(std::string_view name);

  /// The place of a field in plain_values(); nullopt for any other field.
  static std::optional<size_t> plain_index(std::string_view name);
  /// Whether an assignment to the first field can change the second.
  static bool shares_storage(std::string_view first, std::string_view second);
  /// Whether the value is within every limit, reads back unchanged, and changes no other field.
  static bool is_simple_assignment(std::string_view name, const ScriptValue& value);

  JobDesc(const Request& request, LiveRequest live);
  JobDesc(JobDesc&&) noexcept;
  JobDesc& operator=(JobDesc&&) noexcept;
  ~JobDesc();

  /// Any field but `user_name`, or a variable as `environment.NAME`.
  ScriptValue get(std::string_view name) const;
  /// The fields that are members of the descriptor, except for the script, which may be large.
  std::vector<ScriptValue> plain_values() const;
  /// Only batch jobs have an environment.
  bool has_environment() const;

  bool can_assign(std::string_view name, const ScriptValue& value) const;
  void apply(const Assignment& assignment);
  void apply(const Edit& edit);

  /// The fields that built-in rules can see.
  JobSpec spec() const;

 private:
  struct Copy;
  std::unique_ptr<Copy> copy_;
};

}  // namespace steward::slurm
