#pragma once

#include <unordered_map>

#include "policy/lua_helper/link.h"

namespace steward::policy::lua {

/// The current request, as the helper sees it. It asks the deciding process for what a script
/// reads, and keeps the answers for as long as they hold.
class RemoteRequest {
 public:
  explicit RemoteRequest(Link& link) : link_(link) {}

  void begin(Run run);
  const Run& run() const { return run_; }

  /// A field of job_desc, or a variable as `environment.NAME`.
  ScriptValue job_desc_field(std::string_view name);
  void assign(std::string field, ScriptValue value);
  /// Whether anything was assigned since begin() that the deciding process may refuse.
  bool needs_confirmation() const { return !assigned_.empty(); }

  ScriptValue job_rec_field(uint32_t job_id, const std::string& name);
  std::vector<uint32_t> job_ids();
  /// -1 outside a controller.
  double last_job_change();

  Strings usable_partitions() const;
  Strings reservation_names();
  /// `kind` is a partition or a reservation.
  ScriptValue record_field(Question::Topic kind, const std::string& name, std::string_view field);
  Values qos_priority(std::string name);

 private:
  /// What has been read of one field of job_rec.
  struct Column {
    std::unordered_map<uint32_t, ScriptValue> values;
    bool was_read_whole = false;
  };

  Link& link_;
  Run run_;
  Strings assigned_;  ///< The fields whose values only the deciding process knows.
  std::map<std::string, Column> columns_;
  size_t job_count_ = 0;  ///< In the last list of jobs.
  std::optional<double> last_job_change_;
  std::map<std::string, ScriptFields> partitions_;
  std::map<std::string, ScriptFields> reservations_;
};

}  // namespace steward::policy::lua
