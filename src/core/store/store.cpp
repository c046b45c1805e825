#include "core/store/store.h"

#include "core/base/text.h"

namespace steward {

void Store::scan(std::string_view text, const Values& values, const Visitor& visit) {
  for (const Rows rows = query(text, values); rows->next();) visit(*rows);
}

void Store::run_for_rows(std::string_view text, const Values& before, std::span<const Values> rows,
                         const Visitor& visit) {
  if (rows.empty()) return;
  const std::string row = "(" + join(Strings(rows[0].size(), "?"), ", ") + ")";
  // Only a few sizes are used, because each size is compiled and kept.
  for (size_t size = kRowsAtOnce; size > 0; size /= 4) {
    if (rows.size() < size) continue;
    const std::string statement = replaced(text, "{}", join(Strings(size, row), ", "));
    for (; rows.size() >= size; rows = rows.subspan(size)) {
      Values values = before;
      values.reserve(before.size() + size * rows[0].size());
      for (const Values& each : rows.first(size))
        values.insert(values.end(), each.begin(), each.end());
      for (const Rows found = query(statement, values); found->next();) visit(*found);
    }
  }
}

}  // namespace steward
