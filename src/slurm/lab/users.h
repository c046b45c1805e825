#pragma once

#include <array>
#include <string_view>

namespace steward::lab {

/// A user of a lab that root started. Each has a primary group of the same name and number.
struct User {
  std::string_view name;
  unsigned id;
  std::string_view group;    ///< A supplementary Unix group.
  std::string_view account;  ///< The default Slurm account, or empty.
  bool is_operator = false;
};

inline constexpr std::array kUsers{
    User{"student", 61001, "physics", "physics"},
    User{"postdoc", 61002, "chemistry", "chemistry"},
    User{"visitor", 61003, "chemistry", ""},
    User{"helpdesk", 61004, "physics", "admin", true},
};

inline constexpr std::array<std::pair<std::string_view, unsigned>, 2> kGroups{
    {{"physics", 61101}, {"chemistry", 61102}}};

inline constexpr std::string_view kAccounts = "physics,chemistry,admin";

}  // namespace steward::lab
