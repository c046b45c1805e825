#pragma once

#include "core/base/text_file.h"
#include "server/client/bill_request.h"

namespace steward::billing {

/// A row of the file of `steward bill grant --file`.
struct GrantRow {
  size_t line;
  Request cells;
  bool may_have_decimal_comma;

  /// The same grant as the options of a command. Throws if a cell could mean two things.
  Request request() const;
};

/// An option of `defaults` fills the empty cells of its column. Throws for an unknown column.
std::vector<GrantRow> read_grant_rows(const TextFile& file, const Request& defaults);

}  // namespace steward::billing
