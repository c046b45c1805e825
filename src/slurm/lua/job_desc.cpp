#include "slurm/lua/job_desc.h"

#include "slurm/api/job_descriptor.h"
#include "slurm/lua/fields.h"

namespace steward::slurm {
namespace {

using Desc = job_desc_msg_t;

ScriptValue from_zero(char** items, uint32_t count) {
  if (items == nullptr || count == 0) return {};
  NumberedTexts list;
  for (const char* item : std::span(items, count)) list.items.push_back(to_text(item));
  return list;
}

ScriptValue unless_empty(std::string text) {
  return text.empty() ? ScriptValue() : std::move(text);
}

template <std::string Association::* kMember>
ScriptValue of_association(const Desc& job, const Controller* controller) {
  if (controller == nullptr) return {};
  return unless_empty(
      controller->find_association(job.user_id, to_text(job.account), to_text(job.partition)).*
      kMember);
}

/// A field that is worked out when it is read.
struct Derived {
  std::string_view name;
  ScriptValue (*read)(const Desc&, const Controller*);
};

constexpr std::array kDerived{
    Derived{"argv",
            [](const Desc& job, const Controller*) { return from_zero(job.argv, job.argc); }},
    Derived{"spank_job_env",
            [](const Desc& job, const Controller*) {
              return from_zero(job.spank_job_env, job.spank_job_env_size);
            }},
    Derived{"cron_job",
            [](const Desc& job, const Controller*) {
              return ScriptValue((job.bitflags & CRON_JOB) != 0);
            }},
    Derived{"default_account",
            [](const Desc& job, const Controller* controller) {
              return unless_empty(controller == nullptr ? ""
                                                        : controller->default_account(job.user_id));
            }},
    Derived{"default_qos", of_association<&Association::default_qos>},
#if STEWARD_SLURM_FROM(23, 2)
    Derived{"assoc_comment", of_association<&Association::comment>},
#endif
#if STEWARD_SLURM_FROM(24, 11)
    Derived{"assoc_qos", of_association<&Association::qos_list>},
#endif
};

const Derived* find_derived(std::string_view name) {
  const auto* found = std::ranges::find(kDerived, name, &Derived::name);
  return found == kDerived.end() ? nullptr : found;
}

}  // namespace

/// Shares its texts with Slurm's descriptor until they are written, so that a large script or
/// environment costs nothing.
struct JobDesc::Copy {
  Desc job{};
  const Controller* controller = nullptr;
  std::vector<char * Desc::*> owned;
  ScriptFields variables;

  Copy() = default;
  Copy(const Copy&) = delete;
  Copy& operator=(const Copy&) = delete;
  ~Copy() {
    for (const auto member : owned) release(job.*member);
  }

  void prepare_to_write(char* Desc::* member) {
    if (contains(owned, member)) return;
    owned.push_back(member);
    job.*member = nullptr;
  }
};

JobDesc::Takes JobDesc::takes(std::string_view name) {
  if (const LuaField* field = find_lua_field(name)) {
    if (field->form == LuaField::Form::read_only) return Takes::nothing;
    return std::holds_alternative<char * Desc::*>(field->member) ? Takes::text : Takes::number;
  }
  const bool exists = find_derived(name) != nullptr || name == "environment" || name == "user_name";
  return exists ? Takes::nothing : Takes::unknown_field;
}

std::optional<size_t> JobDesc::plain_index(std::string_view name) {
  const LuaField* field = find_lua_field(name);
  if (field == nullptr || name == "script") return std::nullopt;
  return field - lua_fields().data();
}

bool JobDesc::shares_storage(std::string_view first, std::string_view second) {
  const LuaField* one = find_lua_field(first);
  const LuaField* other = find_lua_field(second);
  return one != nullptr && other != nullptr && one->member == other->member;
}

bool JobDesc::is_simple_assignment(std::string_view name, const ScriptValue& value) {
  const LuaField* field = find_lua_field(name);
  const auto* text = std::get_if<std::string>(&value);
  return plain_index(name) && field->form == LuaField::Form::plain && text != nullptr &&
         !text->empty() && text->size() <= kSmallestTextLimit &&
         std::ranges::count(lua_fields(), field->member, &LuaField::member) == 1;
}

JobDesc::JobDesc(const Request& request, LiveRequest live) : copy_(std::make_unique<Copy>()) {
  if (live) {
    copy_->job = *static_cast<const Desc*>(live.descriptor);
    copy_->controller = live.controller;
    return;
  }
  slurm_init_job_desc_msg(&copy_->job);
  copy_->job.user_id = request.owner;
  copy_->job.het_job_offset = static_cast<uint32_t>(request.component.value_or(NO_VAL));
  for (const Field& field : job_fields()) {
    if (field.is_set(request.spec)) apply(Edit{&field, {}, field.get(request.spec)});
  }
}

JobDesc::JobDesc(JobDesc&&) noexcept = default;
JobDesc& JobDesc::operator=(JobDesc&&) noexcept = default;
JobDesc::~JobDesc() = default;

ScriptValue JobDesc::get(std::string_view name) const {
  if (const LuaField* field = find_lua_field(name)) return field->read(copy_->job);
  if (const Derived* field = find_derived(name)) return field->read(copy_->job, copy_->controller);
  if (!name.starts_with(Assignment::kEnvironment)) return {};

  if (const auto set = copy_->variables.find(name); set != copy_->variables.end())
    return set->second;
  name.remove_prefix(Assignment::kEnvironment.size());
  char* const* entry = find_variable(copy_->job, name);
  return to_script(entry == nullptr ? nullptr : *entry + name.size() + 1);
}

std::vector<ScriptValue> JobDesc::plain_values() const {
  std::vector<ScriptValue> values;
  values.reserve(lua_fields().size());
  for (const LuaField& field : lua_fields())
    values.push_back(field.name == "script" ? ScriptValue() : field.read(copy_->job));
  return values;
}

bool JobDesc::can_assign(std::string_view name, const ScriptValue& value) const {
  const bool is_text = std::holds_alternative<std::string>(value);
  if (name.starts_with(Assignment::kEnvironment)) return is_text && has_environment();
  return is_text ? takes(name) == Takes::text
                 : takes(name) == Takes::number && std::holds_alternative<double>(value);
}

bool JobDesc::has_environment() const { return copy_->job.environment != nullptr; }

void JobDesc::apply(const Assignment& assignment) {
  const LuaField* field = find_lua_field(assignment.field);
  if (field == nullptr) {
    copy_->variables[assignment.field] = assignment.to;
    return;
  }
  if (const auto* text = std::get_if<char * Desc::*>(&field->member))
    copy_->prepare_to_write(*text);
  field->write(copy_->job, assignment.to);
}

void JobDesc::apply(const Edit& edit) {
  if (edit.field->text != nullptr) copy_->prepare_to_write(text_member(*edit.field));
  write_field(copy_->job, *edit.field, edit.to);
}

JobSpec JobDesc::spec() const {
  JobSpec spec;
  read_sent(copy_->job, spec);
  return spec;
}

}  // namespace steward::slurm
