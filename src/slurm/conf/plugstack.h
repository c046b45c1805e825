#pragma once

#include "core/base/text.h"

namespace steward::slurm {

/// plugstack.conf, with what it includes.
struct Plugstack {
  struct Entry {
    std::string place;  ///< "file:line"
    bool is_required = false;
    std::string plugin;  ///< As written: a path, or a name to look for in PluginDir.
    Strings arguments;

    /// The value of `name=`. Empty if there is none.
    std::string argument(std::string_view name) const;
  };

  std::string path;
  Strings files;
  std::vector<Entry> entries;

  /// A missing file gives an empty result.
  static Plugstack read(const std::string& path);

  /// By the plugin's file name.
  const Entry* find(std::string_view name) const;
};

}  // namespace steward::slurm
