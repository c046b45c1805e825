#pragma once

#include "core/cli/colour.h"
#include "policy/workbench/trial.h"

// Explains a trial rule by rule.
namespace steward::workbench {

std::string explanation(const Trial& trial, const policy::Policy& policy, cli::Palette paint);
std::string explanation_json(const Trial& trial);

/// A field's value as a user would write it.
std::string shown(std::string_view field, const FieldValue& value);
std::string shown(std::string_view field, const ScriptValue& value);

/// Each line of `text`, after `margin` spaces.
std::string indented(std::string_view text, size_t margin);

}  // namespace steward::workbench
