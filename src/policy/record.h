#pragma once

#include "base/json_writer.h"
#include "policy/context.h"
#include "policy/decision.h"

namespace steward::policy {

/// A decision with all that it was made from: one line of the decision log.
struct Record {
  /// Raised when a reader of the old format would misread the new. New keys do not raise it.
  static constexpr uint64_t kFormatVersion = 1;

  Request request;
  Context context;
  Decision decision;
};

/// Appends one line of JSON. Of the cluster it keeps the partitions that the job had to do with.
void write_record(const Record& record, std::string& out);
/// The same, as a value in a larger document.
void write_record(const Record& record, JsonWriter& json);

/// Reads such a line back. Throws if it is anything else.
Record read_record(std::string_view line);

}  // namespace steward::policy
