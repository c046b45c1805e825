#pragma once

#include "core/config/yaml.h"
#include "core/model/job_fields.h"
#include "policy/engine/job.h"

// A job's fields as rules see them, by each field's FieldForm.
namespace steward::policy {

/// The names and the aliases of all fields.
std::vector<std::string_view> field_names();

/// Whether conditions compare the field with numbers. Otherwise they match its items.
bool is_numeric(const Field& field);
/// 0 if the field is unset.
double number_in(const Field& field, const JobSpec& job);
/// A number as steward.yaml has it, in the unit of number_in().
double read_number(const Field& field, const Yaml& value);

/// Each name in a list, each host, each word that describes a flag, or else the whole text.
Strings items_in(const Field& field, const Job& job);
/// All items that the field can have. Empty if it can have any text.
std::vector<std::string_view> possible_items(const Field& field);

/// A value to store in the field, from steward.yaml. Text that is empty gives "unset".
FieldValue read_field_value(const Field& field, const Yaml& value);

/// The generic resources that the job asks for in any way, as `gpu` and `gpu:a100`. In lower case.
Strings gres_of(const JobSpec& job);
Strings gpu_types_of(const JobSpec& job);

}  // namespace steward::policy
