#pragma once

#include "core/store/store.h"
#include "server/decisions/log_lines.h"

// The latest rejections and the latest changes of each rule.
namespace steward::decisions {

inline constexpr const char* kExampleTable = R"(
CREATE TABLE rule_examples (
  cluster TEXT, rule TEXT, is_rejection INTEGER, time INTEGER, line_hash INTEGER,
  uid INTEGER NOT NULL, mode TEXT NOT NULL, request TEXT NOT NULL, effect TEXT NOT NULL,
  PRIMARY KEY (cluster, rule, is_rejection, time, line_hash)
) WITHOUT ROWID;
)";

void store_examples(Store& store, const std::vector<RuleExample>& newest_first);
/// The newest first.
std::vector<RuleExample> stored_examples(Store& store, const std::string& rule);

}  // namespace steward::decisions
