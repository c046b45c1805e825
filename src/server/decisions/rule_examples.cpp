#include "server/decisions/rule_examples.h"

#include <map>

namespace steward::decisions {

void store_examples(Store& store, const std::vector<RuleExample>& newest_first) {
  constexpr int64_t kMostKept = 25;
  std::map<std::pair<std::string, int64_t>, int64_t> counts;
  std::vector<Store::Values> rows;
  for (const RuleExample& each : newest_first) {
    if (++counts[{each.rule, each.is_rejection}] <= kMostKept)
      rows.push_back({store.cluster(), each.rule, int64_t{each.is_rejection}, each.time,
                      each.line_hash, each.uid, each.mode, each.request, each.effect});
  }
  store.run_for_rows("INSERT INTO rule_examples VALUES {} ON CONFLICT DO NOTHING", {}, rows);
  for (const auto& [kind, count] : counts)
    store.run(R"(DELETE FROM rule_examples
                 WHERE (cluster, rule, is_rejection) = (?1, ?2, ?3) AND (time, line_hash) <= (
                   SELECT time, line_hash FROM rule_examples
                   WHERE (cluster, rule, is_rejection) = (?1, ?2, ?3)
                   ORDER BY time DESC, line_hash DESC LIMIT 1 OFFSET ?4))",
              {store.cluster(), kind.first, kind.second, kMostKept});
}

std::vector<RuleExample> stored_examples(Store& store, const std::string& rule) {
  const Store::Rows row = store.query(
      R"(SELECT is_rejection, time, line_hash, uid, mode, request, effect FROM rule_examples
         WHERE cluster = ? AND rule = ? ORDER BY time DESC)",
      {store.cluster(), rule});
  std::vector<RuleExample> found;
  while (row->next())
    found.push_back({rule, row->integer(0) != 0, row->integer(1), row->integer(2),
                     static_cast<uint32_t>(row->integer(3)), row->text(4), row->text(5),
                     row->text(6)});
  return found;
}

}  // namespace steward::decisions
