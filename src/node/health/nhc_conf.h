#pragma once

#include "core/base/duration.h"
#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/model/drain_reason.h"

namespace steward::health {

/// A line of nhc.conf that applies to this node.
struct Line {
  int number = 0;
  std::string check;  ///< For the shell, without its comment.
  std::string target = "*";
  bool has_own_delimiter = false;  ///< A site's own command has to say whether the target matches.
  std::string mistake;             ///< Why the line is invalid. Such a line is not run.

  // From a comment such as `# steward: shared timeout=20s`, which NHC ignores.
  bool is_shared = false;
  bool is_late = false;
  std::optional<Milliseconds> timeout;
  std::optional<FaultClass> fault;
};

/// The lines whose target matches any of `names`, and every invalid line. Without names, all lines.
std::vector<Line> read_nhc_conf(const TextFile& file, const Strings& names,
                                bool has_own_delimiters);

}  // namespace steward::health
