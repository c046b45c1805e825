#pragma once

#include "policy/replay/summary.h"

// `logs` are the names of the files that the summary's places refer to.
namespace steward::commands {

std::string replay_report(const policy::Summary& summary, const Strings& logs);
std::string replay_json(const policy::Summary& summary, const Strings& logs);

}  // namespace steward::commands
