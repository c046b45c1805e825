#pragma once

#include "server/billing/ledger/entries.h"

namespace steward::billing {

using Factors = std::map<std::string, Factor, std::less<>>;

/// Slurm stores no UsageFactor with a job, so the ledger keeps what each QOS had, and when.
class FactorHistory {
 public:
  explicit FactorHistory(Sql& sql);

  /// `is_continuous` says that the last look was just now, with no outage in between.
  static void observe(Sql& sql, const Factors& factors, UnixTime now, bool is_continuous);

  /// The one seen at that time; or else the nearest, as assumed. The price is left unset.
  Terms at(const std::string& qos, UnixTime time) const;
  Factors latest() const;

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
