#include "core/model/field_text.h"

#include <fmt/core.h>

#include "core/base/calendar.h"
#include "core/base/shell_words.h"
#include "core/base/size.h"
#include "core/model/job_quantities.h"

namespace steward {
namespace {

std::string mail_types_text(uint64_t bits) {
  Strings names;
  for (const MailType& type : kMailTypes) {
    if ((bits & type.bits) != type.bits) continue;
    names.emplace_back(type.name);
    bits &= ~type.bits;
  }
  return join(names, ",");
}

std::string number_text(FieldForm form, uint64_t number) {
  if (number == kUnlimited) return "unlimited";
  switch (form) {
    case FieldForm::minutes: return format_minutes(number);
    case FieldForm::mebibytes: return number == 0 ? "0" : mebibytes_text(number);
    case FieldForm::flag: return number != 0 ? "true" : "false";
    case FieldForm::sharing: return number == 0 ? "true" : std::string(exclusive_kind(number));
    case FieldForm::mail_types: return mail_types_text(number);
    case FieldForm::nice:
      return number == kNiceOffset ? ""
                                   : std::to_string(static_cast<int64_t>(number - kNiceOffset));
    default: return std::to_string(number);
  }
}

/// `gres/gpu:a100:2` is `gpu:a100:2` for --gres, and `a100:2` for the options that are about GPUs.
std::string resources_for(std::string_view option, std::string_view list) {
  Strings items;
  for (std::string_view item : split(list, ",")) {
    if (!item.starts_with("gres")) continue;
    item.remove_prefix(std::min<size_t>(5, item.size()));
    if (option != "--gres" && item.starts_with("gpu") && item.size() > 4) item.remove_prefix(4);
    items.emplace_back(item);
  }
  return join(items, ",");
}

}  // namespace

std::string_view exclusive_kind(const Number& shared) {
  return shared && *shared < kExclusiveKinds.size() ? kExclusiveKinds[*shared] : "";
}

std::string field_text(const Field& field, const FieldValue& value) {
  if (const auto* number = std::get_if<uint64_t>(&value)) return number_text(field.form, *number);
  const auto* text = std::get_if<std::string>(&value);
  // Slurm marks a wckey that the job got by default.
  if (text == nullptr || (field.text == &JobSpec::wckey && text->starts_with('*'))) return "";
  return *text;
}

std::string as_option(const Field& field, const FieldValue& value) {
  std::string text = field_text(field, value);
  if (field.form == FieldForm::resources) text = resources_for(field.option, text);
  if (text.empty() || field.option.empty()) return "";
  if (field.number == &JobSpec::begin_time || field.number == &JobSpec::deadline)
    text = time_text(static_cast<UnixTime>(std::get<uint64_t>(value)));
  if (field.number == &JobSpec::requeue && text == "false") return "--no-requeue";
  if (field.form == FieldForm::flag && text == "false") return "";
  if (field.number != nullptr && text == "true") return std::string(field.option);
  return fmt::format("{}={}", field.option, shell_quoted(printable(text)));
}

}  // namespace steward
