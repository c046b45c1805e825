#pragma once

#include "core/cli/colour.h"
#include "policy/workbench/trial.h"

// Explains a trial rule by rule.
namespace steward::workbench {

std::string explanation(const Trial& trial, const policy::Policy& policy, cli::Palette paint);
std::string explanation_json(const Trial& trial);

/// A field's value as a user would write it.
std::string shown(std::string_view field, const FieldValue& value);
/// As a rule would have it, such as `true` or `end,fail` in place of a number.
std::string in_words(const Field& field, const FieldValue& value);
std::string shown(std::string_view field, const ScriptValue& value);

/// Each line of `text`, after `margin` spaces.
std::string indented(std::string_view text, size_t margin);

}  // namespace steward::workbench
