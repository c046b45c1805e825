#pragma once

#include "core/config/config_files.h"

namespace steward {

/// A top-level key of steward.yaml. A feature defines its section as a constant next to the code
/// that reads it, which also registers the section for `steward check`.
///
/// A program checks only the sections that it reads. So a node with an older Steward keeps working
/// when the file gets a section that it does not know.
class Section {
 public:
  /// `check` reads the section's settings, and throws for a mistake. It is null if `steward check`
  /// reads the section itself.
  Section(std::string_view name, std::vector<std::string_view> keys, void (*check)(ConfigFiles&));
  Section(const Section&) = delete;
  Section& operator=(const Section&) = delete;

  /// Whether the file has the section, even an empty one. Throws if a top-level key is a
  /// misspelling of the section, or is one of its keys without the indentation. Such a mistake
  /// would otherwise switch the feature off without a message.
  bool is_in(ConfigFiles& files) const;
  /// Empty if the file does not have it. Throws if it has an unknown key.
  Yaml read(ConfigFiles& files) const;
  /// For a program that needs only one value of another feature's section.
  Yaml read_key(ConfigFiles& files, std::string_view key) const;

  /// Throws for an unknown section, and for a mistake in any known one.
  static void check_all(ConfigFiles& files);

 private:
  std::string_view name_;
  /// Never freed: the plugin's threads still read it while slurmctld exits.
  const std::vector<std::string_view>& keys_;
  void (*check_)(ConfigFiles&);
};

}  // namespace steward
