#pragma once

#include "core/config/config_files.h"

// A mistake in a configuration must not stop a daemon or switch its checks off. So each reader
// keeps a copy of the last files that were good, and uses that copy while the files are broken or
// missing.
namespace steward {

/// Writes all the files into one, so that they are replaced together. Only the owner can read it.
void save_last_good(const std::string& path, const ConfigFiles& files);
ConfigFiles read_last_good(const std::string& path);

template <class Value>
struct InForce {
  std::optional<Value> value;  ///< Nullopt if the files are broken and there is no good copy.
  std::string error;           ///< What is wrong with the files now.
};

/// Returns `read(files)`, and stores the files in `last_good`. If `read` throws, it is called again
/// with `last_good`.
template <class Read>
auto read_or_last_good(ConfigFiles files, std::optional<ConfigFiles>& last_good, const Read& read) {
  InForce<std::invoke_result_t<Read, ConfigFiles&>> result;
  try {
    result.value = read(files);
    last_good = std::move(files);
    return result;
  } catch (const Error& error) {
    result.error = error.what();
  }
  try {
    if (!last_good) return result;
    ConfigFiles copy = last_good->accepted_copy();
    result.value = read(copy);
  } catch (const Error& error) {
    result.error += fmt::format("; the last good copy cannot be used either: {}", error.what());
  }
  return result;
}

}  // namespace steward
