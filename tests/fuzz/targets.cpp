#include "targets.h"

#include "core/base/error.h"
#include "groups.h"

namespace steward::fuzz {

bool Target::accepts(std::string_view input) const {
  try {
    read(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::vector<Target> targets() {
  std::vector<Target> all;
  for (const auto& group : {site_file_targets(), program_output_targets(), request_targets()})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace steward::fuzz
