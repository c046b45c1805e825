#pragma once

#include <map>
#include <string>

#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/config/yaml.h"
#include "core/os/environment.h"
#include "core/os/file.h"

namespace steward {

/// Where steward.yaml is: $STEWARD_CONF, or beside this slurm.conf, or in /etc/slurm; or
/// else what a configless node has unpacked.
std::string find_config(std::string_view slurm_conf);
/// The file of this name beside slurm.conf, or else in /etc/slurm.
std::optional<std::string> find_own_file(std::string_view slurm_conf, const std::string& name);

/// steward.yaml and the files that it names. Everything is read through here and remembered, so
/// that the whole can be watched for changes, saved, and read again from the saved copy.
class ConfigFiles {
 public:
  static constexpr size_t kLargestFile = size_t{1} << 20;

  using Contents = std::map<std::string, std::string>;
  using Stamps = std::map<std::string, FileStamp>;

  /// Reads from the disk.
  explicit ConfigFiles(std::string main_path) : main_path_(std::move(main_path)) {}
  /// Reads from a copy.
  ConfigFiles(std::string main_path, Contents copy)
      : main_path_(std::move(main_path)), contents_(std::move(copy)), from_copy_(true) {}

  /// Takes this as the text of steward.yaml, and reads the rest from the disk.
  void supply_main(std::string text) {
    contents_[main_path_] = text.empty() ? "{}" : std::move(text);
  }
  /// A copy of files that were in force. An earlier release may have accepted them by less strict
  /// rules, so the copy is read with the meaning that it had then.
  ConfigFiles accepted_copy() const;
  bool was_accepted() const { return was_accepted_; }

  /// All of steward.yaml; Section::read gives one section. An empty file is an error, because a
  /// write to a full disk leaves one.
  Yaml main();
  /// TextFile::decode, except for an accepted copy.
  TextFile decode(const std::string& path, std::string_view bytes) const;
  /// Resolves a relative path against the directory of steward.yaml.
  std::string resolve(std::string_view path) const { return path_beside(main_path_, path); }
  /// The resolved path that `key` has. Empty if the key is missing.
  std::string path_if_any(const Yaml& key) const { return key ? resolve(key.text()) : ""; }
  /// The file that `key` names, or `fallback`. If it cannot be read, the error points at `key`.
  TextFile read(const Yaml& key, std::string_view fallback, size_t limit = kLargestFile);
  /// Like read(), but takes a resolved path and does not decode the bytes.
  const std::string& read_bytes(const Yaml& key, const std::string& path, size_t limit);
  /// Null if there is no such file.
  const std::string* bytes_if_any(const std::string& path, size_t limit);
  /// The names in the directory that `key` names, in byte order.
  Strings list(const Yaml& key);
  /// Whether a flag file exists. This checks the disk even when the other files come from a copy,
  /// so that the flag still works while steward.yaml has a mistake.
  bool is_present(const Yaml& key, std::string_view fallback);

  /// Makes a new timestamp count as a change, for a file that has been read.
  void watch_timestamp(const std::string& path) {
    touches_[path] = stamps_.contains(path) ? stamps_[path] : FileStamp();
  }

  void warn(std::string warning) { warnings_.push_back(std::move(warning)); }

  const std::string& main_path() const { return main_path_; }
  const Contents& contents() const { return contents_; }
  /// The stamp of every path that was accessed, taken just before the access.
  const Stamps& stamps() const { return stamps_; }
  const Stamps& touches() const { return touches_; }
  const Strings& switches_on() const { return switches_on_; }
  const Strings& warnings() const { return warnings_; }

 private:
  const std::string& bytes_of(const std::string& path, size_t limit);
  const std::string& bytes_warning_if_empty(const std::string& path, size_t limit);

  std::string main_path_;
  Contents contents_;
  bool from_copy_ = false;
  bool was_accepted_ = false;
  Stamps stamps_;
  Stamps touches_;
  Strings switches_on_;
  Strings warnings_;
};

}  // namespace steward
