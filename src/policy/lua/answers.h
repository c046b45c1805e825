#pragma once

#include <functional>

#include "policy/lua/call.h"

// What a script may read, for the helper that runs it. An exception becomes part of the answer.
namespace steward::policy::lua {

Answer answer(const Question& question, const Call& call);
Answer user_name_for(const Call& call);
/// The names in `part_list`.
Answer usable_partitions_for(const Call& call);

Answer answer_with(const std::function<Values()>& find);

}  // namespace steward::policy::lua
