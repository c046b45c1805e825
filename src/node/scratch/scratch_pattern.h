#pragma once

#include "core/base/text.h"
#include "node/gate/job.h"

namespace steward::node {

/// A path such as `/scratch/%u/%j`.
class ScratchPattern {
 public:
  /// Throws unless every job gets a directory of its own from it.
  explicit ScratchPattern(std::string_view text);

  /// The part before the first name with a `%` in it. The site makes it.
  const std::string& base() const { return base_; }

  struct Level {
    std::string name;
    bool is_the_users;  ///< It, or one above it, is named after the user or the job.
  };
  /// From below the base down to the job's directory.
  std::vector<Level> levels(const Job& job) const;
  std::string path(const Job& job) const;

 private:
  std::string base_;
  Strings names_;
};

}  // namespace steward::node
