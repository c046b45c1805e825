#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/model/job_fields.h"
#include "core/model/money.h"
#include "core/model/request.h"
#include "core/model/script_value.h"

namespace steward::policy {

enum class Mode : uint8_t { enforce, warn, shadow };
inline constexpr std::array<std::string_view, 3> kModeNames{"enforce", "warn", "shadow"};

/// A rule's result for a job. The rule's mode decides the consequence.
enum class Outcome : uint8_t { skipped, passed, rejected, retry, error };
inline constexpr std::array<std::string_view, 5> kOutcomeNames{"skipped", "passed", "rejected",
                                                               "retry", "error"};

enum class Answer : uint8_t { accept, reject, retry };
inline constexpr std::array<std::string_view, 3> kAnswerNames{"accept", "reject", "retry"};

inline std::string_view name_of(Mode mode) { return kModeNames[static_cast<size_t>(mode)]; }
inline std::string_view name_of(Outcome outcome) {
  return kOutcomeNames[static_cast<size_t>(outcome)];
}
inline std::string_view name_of(Answer answer) { return kAnswerNames[static_cast<size_t>(answer)]; }

/// One rule's part in a decision.
struct Step {
  std::string rule;
  Mode mode = Mode::enforce;
  Outcome outcome = Outcome::skipped;
  Refusal refusal = Refusal::denied;
  bool is_over_limit = false;  ///< A script ran out of time or memory.
  bool is_from_script = false;
  bool keeps_edits = false;  ///< A script failed, but its edits so far are kept.
  int error_code = 0;        ///< What a script returned, in place of the refusal.
  std::string reason;        ///< For any outcome but "passed".
  std::vector<Edit> edits;
  /// Everything that a script set. `edits` has only the part that rules can see.
  std::vector<Assignment> assignments;
  Strings offered_partitions;  ///< Whether or not they were added.
  Strings for_user;
  Strings for_log;
  Strings accounts_to_join;
  std::string paying_account;
  Money reserved;  ///< From the money of `paying_account`.
  uint64_t nanoseconds = 0;

  /// Whether the step's edits, messages and requests are carried out, or only recorded.
  bool takes_effect() const {
    return mode != Mode::shadow && (outcome != Outcome::error || keeps_edits);
  }
  bool edits_in_shadow() const { return mode == Mode::shadow && !edits.empty(); }
  bool reports_problem() const { return outcome != Outcome::passed && outcome != Outcome::skipped; }
  void fail(std::string_view cause);

  /// Calls `apply` with each Edit or Assignment that is to be made in Slurm's descriptor.
  template <class Apply>
  void for_each_change(const Apply& apply) const {
    if (assignments.empty()) std::ranges::for_each(edits, apply);
    std::ranges::for_each(assignments, apply);
  }
};

/// A partition that a rule wanted to add, but in which the job would have been refused.
struct DroppedPartition {
  std::string name;
  std::string rule;
  std::string reason;
};

struct Decision {
  Answer answer = Answer::accept;
  Refusal refusal = Refusal::denied;
  int error_code = 0;
  std::string rule;    ///< The rule that refused; empty if none did.
  std::string reason;  ///< Why the job is refused or delayed.
  std::vector<Step> steps;
  std::vector<DroppedPartition> dropped;

  static Decision refuse(Refusal refusal, std::string reason);
  /// `subject` is what has not arrived yet.
  static Decision wait_for(std::string_view subject);

  /// The whole message for the submitter, as printable lines. Slurm's clients print every line as
  /// an error if the job is refused, even if Slurm itself refuses it later. So all lines except the
  /// reason have a label. A script's lines have none, as under Slurm's own plugin.
  std::string user_message() const;
};

}  // namespace steward::policy
