#pragma once

#include <map>

#include "policy/engine/record.h"
#include "policy/replay/changes.h"

namespace steward::policy {

/// The findings of a pass over decision logs. They do not depend on how the lines were divided
/// among threads.
struct Summary {
  using Counts = std::map<std::string, uint64_t>;
  /// The index of a log file, and a line number in it.
  using Place = std::pair<size_t, uint64_t>;

  struct Example {
    int64_t time;  ///< Unix milliseconds.
    std::string user;
    std::string request;
    std::string detail;
  };

  struct Group {
    uint64_t count = 0;
    Counts accounts;
    Counts users;
    std::map<Place, Example> examples;  ///< The first few.
  };

  size_t most_examples = 3;
  uint64_t decisions = 0;
  uint64_t changed = 0;
  uint64_t left_out = 0;  ///< Requests whose record lacks a fact; `inaccuracies` says which.
  std::map<std::pair<Change::Kind, std::string>, Group> groups;  ///< By kind and rule.
  /// For each rule that could not be replayed faithfully, how often for which cause.
  std::map<std::string, Counts> inaccuracies;
  uint64_t damaged_lines = 0;
  std::map<Place, std::string> first_damage;  ///< One at most.

  void count(const Record& record, Place place, const std::vector<Change>& changes);
  void count_damage(Place place, std::string cause);
  void merge(const Summary& other);
};

}  // namespace steward::policy
