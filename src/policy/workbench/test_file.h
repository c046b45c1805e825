#pragma once

#include "policy/workbench/expectation.h"

namespace steward::workbench {

struct Case {
  std::string name;
  Yaml source;
  Attempt attempt;
  Expectation expectation;
};

/// A file of cases for `steward test`.
class TestFile {
 public:
  static constexpr size_t kLargest = size_t{16} << 20;

  /// Throws if there is nothing under the key `needed`.
  TestFile(std::string path, std::string_view needed);

  /// For Site.
  const Yaml& root() const { return root_; }
  /// The path of the policy to test.
  std::string config() const;
  /// Throws at the first mistake.
  std::vector<Case> cases(Site& site) const;

 private:
  Case read_case(const Yaml& settings, Site& site) const;

  std::string path_;
  std::string directory_;
  Yaml root_;
};

}  // namespace steward::workbench
