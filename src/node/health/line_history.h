#pragma once

#include <functional>
#include <set>

#include "core/base/text.h"

namespace steward::health {

/// What a node remembers of the lines of its nhc.conf, by their fingerprints. It outlasts a reboot
/// where the node has a disk.
struct LineHistory {
  using Lines = std::set<uint64_t>;

  bool is_blank = true;  ///< The node has never seen an nhc.conf.
  Lines passed;          ///< Have passed at least once.
  Lines first_seen;      ///< In the node's first file, and still there at its last healthy run.
  /// Failed in the last run that drained the node. A healthy run clears this.
  Lines failed;
  /// The text hashes of trusted lines that have failed and not passed since. A change in what such
  /// a line uses does not put it on trial, because the limit could then return a faulty node to
  /// service.
  Lines failing;
  /// The settings of steward.yaml that have worked or that the node saw first. 0 marks the set as
  /// initialised.
  Lines settings;
  Lines invalid_then;  ///< Invalid in the last run that drained the node.
  Lines reported;      ///< Counted in the node's Comment. 0 stands for anything else there.
  Lines over_limit;    ///< On trial and failing, while enough other nodes were drained.
  Lines in_spool;      ///< Failing, and added to the EventSpool.
  /// When the checks have taken the node out of service, in Unix milliseconds.
  std::set<uint64_t> drains;

  static LineHistory of(const std::string& node);
  /// Applies a change to what is stored at that moment, as other runs may be changing it too.
  static void change(const std::string& node, const std::function<void(LineHistory&)>& change);

  /// Whether a failure of this line drains the node, however many others are drained.
  bool trusts(uint64_t line) const {
    return is_blank || passed.contains(line) || first_seen.contains(line);
  }

  bool trusts_setting(uint64_t setting) const {
    return settings.empty() || settings.contains(setting);
  }
  void see_settings(const Lines& all) {
    if (!settings.empty()) return;
    settings = all;
    settings.insert(0);
  }

  bool operator==(const LineHistory&) const = default;
};

}  // namespace steward::health
