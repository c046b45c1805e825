#pragma once

#include "core/config/config_files.h"

// stewardd reads steward.yaml only at its start and on SIGHUP. It keeps a copy of what it has read,
// so that `steward doctor` can report a forgotten reload.
namespace steward::server {

std::string loaded_copy_in(const std::string& state_directory);

/// Logs a failure, because stewardd works without the copy.
void save_loaded_copy(const std::string& state_directory, std::string_view steward_yaml);

/// The sections and keys that differ between two versions of steward.yaml, and need a reload.
Strings changes_to_reload(const Yaml& loaded, const Yaml& current);

}  // namespace steward::server
