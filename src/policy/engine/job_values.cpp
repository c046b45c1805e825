#include "policy/engine/job_values.h"

#include "core/model/field_text.h"
#include "core/model/gres.h"
#include "slurm/api/host_list.h"

namespace steward::policy {
namespace {

constexpr std::array kResourceLists{&JobSpec::tres_per_node, &JobSpec::tres_per_job,
                                    &JobSpec::tres_per_task, &JobSpec::tres_per_socket};

Strings to_strings(const std::vector<std::string_view>& texts) {
  return {texts.begin(), texts.end()};
}

Strings hosts_in(const std::string& list) {
  try {
    return list.empty() ? Strings() : slurm::expand_hosts(join(split(list, " \t\n"), ","));
  } catch (const Error&) {
    return {list};  // Slurm will refuse it.
  }
}

/// The names in `[fast*2&big]|rack1`. A job may run on what it prefers too.
Strings features_in(const Field& field, const JobSpec& job) {
  std::string expression(text_of(job.*field.text));
  if (field.text == &JobSpec::features) expression.append("&").append(text_of(job.prefer));
  Strings names;
  for (const std::string_view item : split(expression, "&|,[]() "))
    names.emplace_back(item.substr(0, item.find('*')));
  return names;
}

/// A license of a remote server matches as `matlab@db` and as `matlab`.
Strings licenses_in(const JobSpec& job) {
  std::vector<std::string_view> items = split(text_of(job.licenses), ",;|");
  for (const std::string_view item : split(text_of(job.tres_per_task), ",")) {
    if (item.starts_with("license") && item.size() > 8) items.push_back(item.substr(8));
  }
  Strings names;
  for (const std::string_view item : items) {
    const size_t end = std::min(item.find_first_of(":="), item.size());
    const std::string count(item.substr(std::min(end + 1, item.size())));
    // Slurm accepts a count of 0, in any spelling of strtol's, and then reserves nothing.
    if (end < item.size() && std::strtoul(count.c_str(), nullptr, 10) % (uint64_t{1} << 32) == 0)
      continue;
    const std::string name = lowercase(item.substr(0, end));
    names.push_back(name);
    if (const size_t at = name.find('@'); at != std::string::npos)
      names.push_back(name.substr(0, at));
  }
  return names;
}

Strings mail_types_in(uint64_t bits) {
  Strings names;
  for (const MailType& type : kMailTypes) {
    if ((bits & type.bits) == type.bits) names.emplace_back(type.name);
  }
  return names.empty() ? Strings{"none"} : names;
}

uint64_t read_mail_types(const Yaml& list, const std::vector<std::string_view>& possible) {
  uint64_t bits = 0;
  for (const Yaml& item : list.items()) {
    const std::string text = lowercase(item.text());
    for (const std::string_view name : split(text, ", ")) {
      const auto* type = std::ranges::find(kMailTypes, name, &MailType::name);
      if (type == kMailTypes.end() && name != "none") item.choice(possible);
      if (type != kMailTypes.end()) bits |= type->bits;
    }
  }
  return bits;
}

/// What Slurm adds to a value before it stores it.
double offset_of(const Field& field) {
  return field.form == FieldForm::nice ? static_cast<double>(kNiceOffset) : 0;
}

double read_nice(const Yaml& value) {
  const std::string text = value.text();
  const auto size = parse_number(std::string_view(text).substr(text.starts_with('-') ? 1 : 0));
  if (!size || *size > kNiceOffset - 3)
    value.fail("'{}' needs a whole number such as 100 or -5, found {}", value.key(), excerpt(text));
  return text.starts_with('-') ? -static_cast<double>(*size) : static_cast<double>(*size);
}

}  // namespace

std::vector<std::string_view> field_names() {
  std::vector<std::string_view> names;
  for (const Field& field : job_fields()) {
    names.push_back(field.usual_name());
    if (!field.alias.empty()) names.push_back(field.name);
  }
  return names;
}

bool is_numeric(const Field& field) {
  return field.number != nullptr && possible_items(field).empty();
}

double number_in(const Field& field, const JobSpec& job) {
  const Number& number = job.*field.number;
  if (!number) return 0;
  return static_cast<double>(*number) - offset_of(field);
}

double read_number(const Field& field, const Yaml& value) {
  if (value.text() == "0") return 0;
  if (field.form == FieldForm::nice) return read_nice(value);
  if (field.form == FieldForm::minutes) return static_cast<double>(value.job_minutes());
  if (field.form == FieldForm::mebibytes) return static_cast<double>(value.size_or(0) >> 20);
  return static_cast<double>(value.number(0, UINT32_MAX - 2));
}

Strings items_in(const Field& field, const Job& job) {
  const JobSpec& spec = job.spec();
  switch (field.form) {
    case FieldForm::list:
    case FieldForm::resources: return to_strings(split(text_of(spec.*field.text), ","));
    case FieldForm::hosts: return hosts_in((spec.*field.text).value_or(""));
    case FieldForm::features: return features_in(field, spec);
    case FieldForm::licenses: return licenses_in(spec);
    case FieldForm::mail_types: return mail_types_in((spec.*field.number).value_or(0));
    case FieldForm::sharing: {
      const std::string kind(exclusive_kind(spec.*field.number));
      return kind.empty() ? Strings{"false"} : Strings{"true", kind};
    }
    case FieldForm::flag: {
      const bool by_default =
          field.number == &JobSpec::requeue && job.context().cluster->requeues_by_default;
      return {(spec.*field.number).value_or(by_default ? 1 : 0) != 0 ? "true" : "false"};
    }
    default: {
      std::string text = field_text(field, field.get(spec));
      return text.empty() ? Strings() : Strings{std::move(text)};
    }
  }
}

std::vector<std::string_view> possible_items(const Field& field) {
  std::vector<std::string_view> items;
  if (field.form == FieldForm::flag || field.form == FieldForm::sharing) items = {"true", "false"};
  if (field.form == FieldForm::sharing) {
    std::ranges::remove_copy(kExclusiveKinds, std::back_inserter(items), "");
  } else if (field.form == FieldForm::mail_types) {
    items = {"none"};
    for (const MailType& type : kMailTypes) items.push_back(type.name);
  }
  return items;
}

FieldValue read_field_value(const Field& field, const Yaml& value) {
  if (field.text != nullptr) {
    std::string text = value.is_list() ? join(value.texts(), ",") : value.text_or("");
    return text.empty() ? FieldValue() : std::move(text);
  }
  if (field.form == FieldForm::mail_types) return read_mail_types(value, possible_items(field));
  if (is_numeric(field)) {
    return static_cast<uint64_t>(read_number(field, value) + offset_of(field));
  }
  const auto* kind = std::ranges::find(kExclusiveKinds, value.text());
  if (field.form == FieldForm::flag) return uint64_t{value.flag_or(false) ? 1U : 0U};
  if (kind != kExclusiveKinds.end()) return static_cast<uint64_t>(kind - kExclusiveKinds.begin());
  return value.flag_or(false) ? uint64_t{0} : FieldValue();
}

Strings gres_of(const JobSpec& job) {
  Strings names;
  for (const auto list : kResourceLists) {
    for (const auto& [resource, type] : gres_requests(text_of(job.*list))) {
      if (resource == "cpu" || resource.starts_with("license")) continue;
      names.push_back(lowercase(resource));
      if (!type.empty()) names.push_back(names.back() + ':' + lowercase(type));
    }
  }
  if (job.ntasks_per_tres && requests(job, "gpu")) names.emplace_back("gpu");
  return names;
}

Strings gpu_types_of(const JobSpec& job) {
  Strings types;
  for (const auto list : kResourceLists) {
    for (const auto& [resource, type] : gres_requests(text_of(job.*list))) {
      const bool is_gpu = resource == "gpu" || resource == "shard" || resource == "mps";
      if (is_gpu && !type.empty()) types.push_back(lowercase(type));
    }
  }
  return types;
}

}  // namespace steward::policy
