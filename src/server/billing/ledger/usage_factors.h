#pragma once

#include "core/model/charge.h"
#include "core/store/store.h"
#include "slurm/client/database.h"

namespace steward::billing {

/// Slurm stores no UsageFactor with a job, so the ledger keeps what each QOS had, and when.
class FactorHistory {
 public:
  explicit FactorHistory(Store& store);

  /// `is_continuous` means that there was no outage since the previous call.
  static void observe(Store& store, const slurm::UsageFactors& factors, UnixTime now,
                      bool is_continuous);
  /// Moves times in the future, from a clock that was ahead, back to now.
  static void limit_to(Store& store, UnixTime now);

  /// The factor that was seen at that time, or else the nearest in time, marked as assumed. The
  /// price is not set.
  Terms at(const std::string& qos, UnixTime time) const;
  slurm::UsageFactors latest() const;

 private:
  struct Span {
    int64_t id;
    Factor factor;
    UnixTime first;
    UnixTime last;
  };
  std::map<std::string, std::vector<Span>> spans_;
};

}  // namespace steward::billing
