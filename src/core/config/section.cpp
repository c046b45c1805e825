#include "core/config/section.h"

namespace steward {
namespace {

std::map<std::string_view, const Section*>& registered_sections() {
  static auto& sections =
      *new std::map<std::string_view, const Section*>;  // Never freed, like the keys.
  return sections;
}

/// Stricter than nearest(), so that the name of a future section is not taken for a mistake.
bool is_misspelling(std::string_view key, std::string_view name) {
  const std::string typed = lowercase(truncate(key, 64));
  const size_t distance = edit_distance(typed, name);
  return distance <= 2 || (distance == 3 && typed.starts_with(name.substr(0, 5)));
}

}  // namespace

Section::Section(std::string_view name, std::vector<std::string_view> keys,
                 void (*check)(ConfigFiles&))
    : name_(name), keys_(*new std::vector(std::move(keys))), check_(check) {
  if (!registered_sections().emplace(name_, this).second)
    throw Error("two sections have the name {}", name_);
}

bool Section::is_in(ConfigFiles& files) const {
  const Yaml root = files.main();
  for (const Yaml& other : root.entries()) {
    if (registered_sections().contains(other.key())) continue;
    if (contains(keys_, other.key()))
      other.fail("unknown key {} at the top level; indent it under '{}:'", excerpt(other.key()),
                 name_);
    if (!root.has(name_) && is_misspelling(other.key(), name_))
      other.fail("unknown key {}; did you mean '{}'?", excerpt(other.key()), name_);
  }
  return root.has(name_);
}

Yaml Section::read(ConfigFiles& files) const {
  is_in(files);
  Yaml section = files.main()[name_];
  section.allow_only(keys_);
  return section;
}

Yaml Section::read_key(ConfigFiles& files, std::string_view key) const {
  is_in(files);
  return files.main()[name_][key];
}

void Section::check_all(ConfigFiles& files) {
  std::vector<std::string_view> names;
  for (const auto& [name, section] : registered_sections()) names.push_back(name);
  files.main().allow_only(names);
  for (const auto& [name, section] : registered_sections()) {
    ConfigFiles copy = files;  // The caller collects the warnings of the sections that it reads.
    if (section->check_ != nullptr) section->check_(copy);
  }
}

}  // namespace steward
