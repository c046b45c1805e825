#pragma once

#include "core/config/config_files.h"

// The files of the last good policy, kept as one file so that they are replaced together.
namespace steward::policy {

void save_policy(const std::string& path, const ConfigFiles& files);
ConfigFiles read_saved_policy(const std::string& path);

}  // namespace steward::policy
