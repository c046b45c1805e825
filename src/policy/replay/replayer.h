#pragma once

#include "policy/engine/policy.h"
#include "policy/replay/summary.h"

namespace steward::policy {

/// Decides recorded requests again, under another policy.
class Replayer {
 public:
  /// Unless it `runs_lua`, a Lua rule repeats what the modules of its name did in the record.
  Replayer(Policy policy, bool runs_lua);

  /// Threads may call this at once, each with its own summary. It may add to the record's context.
  void replay(Record& record, Summary::Place place, Summary& summary) const;

 private:
  Decision decide_with_placeholders(Record& record, Summary& summary) const;
  void note_inaccuracies(const Record& record, const Decision& decision, Summary& summary) const;

  Policy policy_;
  bool runs_lua_;
};

}  // namespace steward::policy
