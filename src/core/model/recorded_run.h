#pragma once

#include "core/model/measurement.h"
#include "core/model/money.h"

namespace steward {

/// A finished run, as stewardd keeps it for good.
struct RecordedRun {
  /// A run with more steps is kept without them, so that its size is bounded.
  static constexpr size_t kMostSteps = 4;

  JobRecord record;             ///< From Slurm's accounting.
  bool is_whole_record = true;  ///< If false, ask slurmdbd for the record.
  std::string qos;
  std::optional<Money> cost;
  std::optional<Measurement> measurement;
};

}  // namespace steward
