#pragma once

#include <functional>
#include <span>

#include "core/model/script_value.h"
#include "slurm/api/api.h"

// The job descriptor under the names, and with the conversions, of Slurm's Lua plugin.
namespace steward::slurm {

/// A name for a member of the descriptor.
struct LuaField {
  using Desc = job_desc_msg_t;
  using Member = std::variant<char * Desc::*, uint8_t Desc::*, uint16_t Desc::*, uint32_t Desc::*,
                              uint64_t Desc::*, time_t Desc::*>;
  enum class Form : uint8_t {
    plain,
    read_only,
    gres,         ///< Each item gains the prefix.
    offset,       ///< Stored with NICE_OFFSET added.
    top_bit_set,  ///< The member's top bit tells which of two names its value belongs to.
    top_bit_clear,
  };

  std::string_view name;
  Member member;
  Form form = Form::plain;

  ScriptValue read(const Desc& job) const;
  /// `value` is text for a text member, and otherwise a number.
  void write(Desc& job, const ScriptValue& value) const;
  /// Returns a function that restores the member's current value.
  std::function<void(Desc&)> restorer(const Desc& job) const;
};

std::span<const LuaField> lua_fields();
const LuaField* find_lua_field(std::string_view name);

/// Carries out a script's assignment on a descriptor that Slurm owns.
void write_change(job_desc_msg_t& job, const Assignment& assignment);

/// The `NAME=value` of a variable in the job's environment, or null.
char** find_variable(const job_desc_msg_t& job, std::string_view name);

inline ScriptValue to_script(const char* text) {
  return text == nullptr ? ScriptValue() : std::string(text);
}

template <std::integral Integer>
ScriptValue to_script(Integer number) {
  return static_cast<double>(number);
}

}  // namespace steward::slurm
