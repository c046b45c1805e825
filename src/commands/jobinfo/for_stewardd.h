#pragma once

#include "core/base/json_writer.h"
#include "core/model/facts.h"
#include "core/model/job_history.h"
#include "core/model/node_record.h"

namespace steward::jobinfo {

/// What jobinfo would print, for stewardd's job mail. See notify::JobReporter.
std::vector<Facts> report_for_mail(JobHistories jobs, bool is_whole_array,
                                   const std::vector<NodeRecord>& nodes,
                                   const std::string& currency);

/// The list that `jobinfo --json` prints.
void write_for_portal(JobHistories jobs, bool is_whole_array, const std::vector<NodeRecord>& nodes,
                      const std::string& currency, JsonWriter& json);

}  // namespace steward::jobinfo
