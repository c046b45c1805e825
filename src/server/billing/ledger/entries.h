#pragma once

#include "core/store/sqlite.h"
#include "server/notify/messages.h"

namespace steward::billing {

using notify::Charge;
using notify::Terms;

/// A line of the ledger. Once written, it never changes.
struct Entry : Charge {
  enum class Kind : uint8_t {
    charge,
    reversal,    ///< Takes back a charge whose record Slurm has changed since.
    correction,  ///< Follows a reversal, with the new record.
    refund,
    adjustment,
    grant,
  };

  int64_t id = 0;
  Kind kind = Kind::charge;
  std::optional<int64_t> revision;  ///< For the first three kinds.
  UnixTime recorded = 0;
  Money booked;  ///< What the account owes for it; or for a grant, what it gets.
  std::string reason;
  std::string author;
};

std::string_view name_of(Entry::Kind kind);

void append(Sql& sql, const Entry& entry);

/// `clauses` follow WHERE.
std::vector<Entry> select_entries(Sql& sql, std::string_view clauses, const Sql::Values& values);

/// The charge for this run, or its latest correction.
std::optional<Entry> standing_charge(Sql& sql, const JobRun& run);
bool is_charged(Sql& sql, int64_t job_id, UnixTime submit);

/// What matters to a bill and has changed, as in "end 1 -> 2". Empty if nothing has.
std::string difference(const JobRun& before, const JobRun& now);

/// `12`, `12_3` or `12+1`.
std::string job_label(const JobRun& run);

}  // namespace steward::billing
