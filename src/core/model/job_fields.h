#pragma once

#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "core/model/job_spec.h"

namespace steward {

/// The value of any field; the first alternative is "unset".
using FieldValue = std::variant<std::monostate, uint64_t, std::string>;

/// When `scontrol update` stores a field. Slurm works through them in this order, and if one fails
/// it keeps those before it.
enum class UpdateStage : uint8_t {
  early,
  placement,
  cpus,
  nodes,
  tasks,
  time,
  memory,
  features,
  prefer,
  tres,
  late,
  never
};

/// What a field's value means.
enum class FieldForm : uint8_t {
  plain,  ///< One text, or a count.
  path,
  list,  ///< Names with commas between them.
  hosts,
  features,
  licenses,
  resources,  ///< A list in Slurm's own spelling, which differs between releases.
  minutes,
  mebibytes,
  flag,
  sharing,
  mail_types,
  nice,
};

struct FieldTraits {
  std::string_view option;  ///< Of sbatch, srun and salloc; empty if there is none.
  FieldForm form = FieldForm::plain;
  /// Another name for rules, where users know the field by its option.
  std::string_view alias;
  /// Slurm stores a value of its own if the job has none.
  bool has_default = false;
};

/// One field of JobSpec, for code that treats them all alike.
struct Field : FieldTraits {
  std::string_view name;
  UpdateStage stage;
  Text JobSpec::* text = nullptr;  ///< Either this or `number`.
  Number JobSpec::* number = nullptr;

  constexpr Field(std::string_view field_name, Text JobSpec::* member, UpdateStage when,
                  FieldTraits traits = {})
      : FieldTraits(traits), name(field_name), stage(when), text(member) {}
  constexpr Field(std::string_view field_name, Number JobSpec::* member, UpdateStage when,
                  FieldTraits traits = {})
      : FieldTraits(traits), name(field_name), stage(when), number(member) {}

  std::string_view usual_name() const { return alias.empty() ? name : alias; }
  bool is_set(const JobSpec& job) const {
    return text != nullptr ? (job.*text).has_value() : (job.*number).has_value();
  }
  FieldValue get(const JobSpec& job) const;
  void set(JobSpec& job, FieldValue value) const;
};

/// Every field, by name.
std::span<const Field> job_fields();
const Field* find_field(std::string_view name);
/// Also by its alias.
const Field* find_field_for_rules(std::string_view name);
const Field& field_of(Text JobSpec::* member);
const Field& field_of(Number JobSpec::* member);

std::string to_string(const FieldValue& value);

struct Edit {
  const Field* field;
  FieldValue from;
  FieldValue to;
};

/// The edits that would turn `from` into `to`.
std::vector<Edit> differences(const JobSpec& from, const JobSpec& to);

/// The job that Slurm would store once it has applied `changes`.
JobSpec updated(JobSpec job, const JobSpec& changes);

/// The job that Slurm is left with if an update fails after stage `last`.
JobSpec partly_updated(JobSpec before, const JobSpec& after, UpdateStage last);

}  // namespace steward
