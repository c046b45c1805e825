#pragma once

#include "policy/engine/rule.h"
#include "slurm/lua/job_desc.h"

namespace steward::policy {

struct ScriptInput {
  const Request& request;
  const Context& context;
  slurm::LiveRequest live;
  std::span<const Step> earlier;  ///< The script sees the request with their edits made.
  bool goes_on_after_rejection = false;
  bool goes_on_after_error = false;
};

/// A rule in the site's own code. It judges and edits in one pass, sees an update as it was sent,
/// and is asked about operators' updates too, all as under Slurm's Lua plugin.
class Script : public Rule {
 public:
  const Script* as_script() const final { return this; }
  void declare(Needs& needs) const final { needs.scripts = true; }

  /// A name for each step of the script. Unless it is empty, it is appended to the rule's name.
  virtual const Strings& parts() const = 0;

  /// Fills in a step for each part that it reaches. Their edits are to the request as sent.
  virtual void run(const ScriptInput& input, std::span<Step> steps) const = 0;
};

}  // namespace steward::policy
