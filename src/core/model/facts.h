#pragma once

#include <string>
#include <vector>

namespace steward {

/// A line of a report for people, before it is laid out for a terminal, a mail or a page.
struct Fact {
  std::string label;
  std::string value;
};
using Facts = std::vector<Fact>;

}  // namespace steward
