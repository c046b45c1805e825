#pragma once

#include "core/model/job_run.h"
#include "core/store/store.h"

// Slurm's accounting can lose what happened, as when its database is restored from a dump. The
// ledger then keeps what it has, and the run is in dispute until a person settles it.
namespace steward::billing {

struct Dispute {
  enum class Kind : uint8_t {
    changed,    ///< The record has less than the run was charged for.
    missing,    ///< The run was seen to start, and now has no record.
    no_length,  ///< The run was seen running, and its record ends when it starts.
  };

  RunKey run;
  Kind kind = Kind::changed;
  std::string account;
  std::string problem;
};

/// What the record has lost since the run was charged. Empty for a change that adds or corrects.
std::string loss_between(const JobRun& charged, const JobRun& record);

/// Does nothing if the run has a dispute already, open or settled.
void open_dispute(Store& store, const Dispute& dispute);
/// Removes an open dispute whose cause has gone.
void drop_dispute(Store& store, const RunKey& run);
void settle_dispute(Store& store, const Dispute& dispute, UnixTime now, const std::string& author,
                    const std::string& reason);

/// On this cluster.
std::vector<Dispute> open_disputes(Store& store);
/// Counts a settled dispute too.
bool has_dispute(Store& store, const RunKey& run);

}  // namespace steward::billing
