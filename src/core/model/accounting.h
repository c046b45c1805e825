#pragma once

#include <map>
#include <set>

#include "core/base/text.h"

namespace steward {

/// A copy of Slurm's accounting records for some users.
struct Accounting {
  struct Association {
    uint32_t uid = 0;
    std::string account;
    std::string partition;  ///< Empty if valid in all partitions.
    std::string default_qos;
    Strings qos;
    std::string comment;
  };

  std::vector<Association> associations;
  std::map<uint32_t, std::string> default_accounts;
  std::set<uint32_t> operators;
  std::map<std::string, uint32_t> qos_priorities;
};

}  // namespace steward
