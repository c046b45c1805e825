// Forces the values in `set` on a job, and tells the user what has changed.
#include "core/model/field_text.h"
#include "policy/engine/job_values.h"
#include "policy/engine/scope.h"
#include "slurm/lua/job_desc.h"

namespace steward::policy {
namespace {

/// The quantities that are one field, under the names that the other rules use for them.
constexpr std::array<std::pair<std::string_view, Number JobSpec::*>, 3> kSettableQuantities{{
    {"time", &JobSpec::time_limit},
    {"memory_per_node", &JobSpec::min_mem_per_node},
    {"memory_per_cpu", &JobSpec::min_mem_per_cpu},
}};

std::vector<std::string_view> settable_names() {
  std::vector<std::string_view> names;
  names.reserve(kSettableQuantities.size());
  for (const auto& [name, member] : kSettableQuantities) names.push_back(name);
  for (const std::string_view name : field_names()) {
    const Field& field = *find_field_for_rules(name);
    if (field.form != FieldForm::resources && field.text != &JobSpec::alloc_node)
      names.push_back(name);
  }
  return names;
}

struct ForcedValue {
  std::string key;
  const Field* field;
  FieldValue value;
  std::string text;

  explicit ForcedValue(const Yaml& entry) : key(entry.key()), field(find_field_for_rules(key)) {
    for (const auto& [name, member] : kSettableQuantities) {
      if (name == key) field = &field_of(member);
    }
    if (!entry) entry.fail("'{}' needs a value. To remove it from jobs, write \"\"", key);
    if (field->stage == UpdateStage::placement && !entry.is_list() && !entry.text_or("").empty())
      entry.names();
    value = read_field_value(*field, entry);
    text = field_text(*field, value);
    if (field->text == &JobSpec::partition && text.empty()) entry.fail("'partition' needs a name");
    try {
      slurm::JobDesc scratch({}, {});
      scratch.apply(Edit{field, {}, value});
      scratch.spec();
    } catch (const Error& error) {
      entry.fail("{}", error.what());
    }
  }

  std::string text_in(const Job& job) const { return field_text(*field, field->get(job.spec())); }
  bool differs_in(const Job& job) const {
    const bool ignores_case = field->text == &JobSpec::account || field->text == &JobSpec::qos;
    return ignores_case ? lowercase(text_in(job)) != lowercase(text) : text_in(job) != text;
  }
  /// `qos low`, `no constraint`.
  std::string in_words() const { return text.empty() ? "no " + key : key + ' ' + printable(text); }

  /// If Slurm refused the value, it would keep the earlier parts of the update without it.
  bool can_be_added_to_update(const Job& job) const {
    if (field->number == &JobSpec::time_limit)
      return std::get<uint64_t>(value) <= job.spec().time_limit.value_or(0) &&
             std::get<uint64_t>(value) >= job.spec().time_min.value_or(0);
    return field->stage == UpdateStage::placement ||
           contains(split("comment mail_type mail_user name requeue", " "), field->name);
  }
};

class Set final : public Rule {
 public:
  Set(const Yaml& settings, ConfigFiles& /*files*/) : scope_(settings) {
    settings["set"].allow_only(settable_names());
    for (const Yaml& entry : settings["set"].entries()) values_.emplace_back(entry);
    if (values_.empty()) settings.fail("set needs 'set', as in 'set: {{requeue: true}}'");
  }

  void amend(Draft& job) const override {
    const std::string jobs = describe(job);
    const bool was_covered = job.is_update() && scope_.covers(job.as_it_was());
    Strings changes;
    for (const ForcedValue& forced : values_) {
      // An old job keeps its values, until an update changes one or moves it into the scope.
      if (!job.has_new_value(*forced.field) && (was_covered || !forced.can_be_added_to_update(job)))
        continue;
      job.mark_forced(*forced.field);
      if (!forced.differs_in(job)) continue;
      const std::string before = forced.text_in(job);
      changes.push_back(forced.in_words());
      if (!before.empty()) changes.back() += fmt::format(" (in place of {})", printable(before));
      force(forced, job);
    }
    if (!changes.empty()) job.tell_user(fmt::format("{} gets {}.", jobs, join(changes, " and ")));
  }

  /// This finds what amend() could not prevent: a job that a later rule has moved into the scope,
  /// and an update that Slurm would not carry out in full.
  Verdict judge(const Job& job, const Partition& /*partition*/) const override {
    Verdict verdict;
    for (const ForcedValue& forced : values_) {
      if (job.is_forced(*forced.field) || !forced.differs_in(job)) continue;
      verdict.add(
          Verdict::reject(
              "{} must have {}. {}", describe(job), forced.in_words(),
              job.option("Submit the job with that value.",
                         "Change that value in a separate update first, or submit the job again."))
              .about(forced.key)
              .anywhere());
    }
    return verdict;
  }

 private:
  static void force(const ForcedValue& forced, Draft& job) {
    const Field& field = *forced.field;
    if (field.text == &JobSpec::partition) {
      const std::vector<std::string_view> names = split(forced.text, ",");
      job.move_to({names.begin(), names.end()});
      return;
    }
    // Slurm keeps both kinds of memory request in one field.
    if (field.number == &JobSpec::min_mem_per_cpu)
      job.set(field_of(&JobSpec::min_mem_per_node), {});
    if (field.number == &JobSpec::min_mem_per_node)
      job.set(field_of(&JobSpec::min_mem_per_cpu), {});
    // In an update, an unset field stays as it is, and an empty text removes it.
    const bool removes_text = job.is_update() && field.text != nullptr && forced.text.empty();
    job.set(field, removes_text ? FieldValue("") : forced.value);
  }

  std::string describe(const Job& job) const {
    for (const Partition* partition : job.partitions()) {
      if (!scope_.covers(job, *partition)) continue;
      if (const std::string jobs = scope_.describe(job, *partition); !jobs.empty())
        return "A job " + jobs;
    }
    return "This job";
  }

  Scope scope_;
  std::vector<ForcedValue> values_;
};

}  // namespace

extern const RuleType kSet{
    .name = "set", .keys = "set", .make = make_rule<Set>, .prefers_to_amend = true};

}  // namespace steward::policy
