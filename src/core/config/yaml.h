#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/duration.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/text_file.h"

namespace steward {

/// A value in a YAML file. Scalars stay text until they are asked for as something else, and every
/// error names the file and line. A missing key reads as an empty value.
class Yaml {
 public:
  static constexpr size_t kDeepestNesting = 64;
  /// An alias counts as all the values that it expands to.
  static constexpr size_t kMaxValues = 1'000'000;

  /// A file that `was_accepted` is a saved copy, which an earlier release may have read by laxer
  /// rules. It keeps the meaning that it had then.
  static Yaml parse(const TextFile& file, bool was_accepted = false);

  /// False for a missing key and for one with nothing after it.
  explicit operator bool() const;
  bool is_list() const;
  bool is_mapping() const;
  /// Ignores comments, quotes and layout, but not the order of keys.
  bool has_same_value_as(const Yaml& other) const;

  const std::string& key() const { return key_; }
  int line() const { return line_; }
  Yaml operator[](std::string_view key) const;
  bool has(std::string_view key) const;
  /// A mapping's values, in the order of the file.
  std::vector<Yaml> entries() const;
  /// A list's items. A single value counts as a list of one.
  std::vector<Yaml> items() const;
  /// Throws if the mapping has any other key.
  void allow_only(const std::vector<std::string_view>& keys) const;

  std::string text() const;
  std::string text_or(std::string_view fallback) const;
  Strings texts() const;
  Strings texts_or(Strings fallback) const;
  /// Like texts(), for names of partitions, accounts or users. Rejects quotes, and also spaces
  /// unless `may_have_spaces`.
  Strings names(bool may_have_spaces = false) const;
  uint64_t number(uint64_t min, uint64_t max) const;
  bool flag_or(bool fallback) const;
  /// A bare number is refused, as it could mean seconds or minutes.
  Milliseconds duration_or(Milliseconds fallback) const;
  /// A job's time in whole minutes, rounded up. Only here is a bare number minutes, as in Slurm.
  uint64_t job_minutes() const;
  /// Bytes, from a size as Slurm writes it: `512` is MiB, or `64K`, `256M`, `2G`, `1T`.
  uint64_t size_or(uint64_t fallback) const;
  /// The position of the text among `words`.
  size_t choice(const std::vector<std::string_view>& words) const;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    fail_with(fmt::format(format, std::forward<Args>(args)...));
  }

  struct Node;

 private:
  struct Source {
    std::string path;
    bool was_accepted;
  };

  Yaml(std::shared_ptr<const Source> source, std::shared_ptr<const Node> node, std::string key,
       int line);

  Milliseconds duration() const;
  [[noreturn]] void fail_with(std::string_view cause) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;
  void require_mapping() const;

  std::shared_ptr<const Source> source_;
  std::shared_ptr<const Node> node_;
  std::string key_;
  int line_;
};

}  // namespace steward
