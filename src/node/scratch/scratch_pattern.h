#pragma once

#include "core/base/text.h"
#include "node/gate/job.h"

namespace steward::node {

/// A path such as `/scratch/%u/%j`.
class ScratchPattern {
 public:
  /// Throws unless the pattern gives every job its own directory.
  explicit ScratchPattern(std::string_view text);

  /// The part before the first name that contains a `%`. The site creates this directory.
  const std::string& base() const { return base_; }

  struct Level {
    std::string name;
    bool belongs_to_user;  ///< This level, or one above it, is named after the user or the job.
  };
  /// From below the base down to the job's directory.
  std::vector<Level> levels(const Job& job) const;
  std::string path(const Job& job) const;

 private:
  std::string base_;
  Strings names_;
};

}  // namespace steward::node
