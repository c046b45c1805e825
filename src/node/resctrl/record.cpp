#include "node/resctrl/record.h"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>

namespace steward::resctrl {

std::map<std::string, std::string> drift_from(const Limits& limits, const Machine& machine) {
  std::map<std::string, std::string> drift;
  for (const auto& [name, wanted] : limits) {
    const Group* group = machine.group(name);
    std::string wrong = group == nullptr ? "the group no longer exists"
                                         : difference(wanted, group->schemata, machine.tolerance());
    if (!wrong.empty()) drift[name] = std::move(wrong);
  }
  return drift;
}

Fd Record::lock() const {
  std::filesystem::create_directories(directory_);
  Fd file = open_file(directory_ + "/lock", O_RDWR | O_CREAT, 0600);
  checked(flock(file.get(), LOCK_EX), "cannot lock", directory_);
  return file;
}

Limits Record::limits() const {
  Limits limits;
  const std::string text = read_attribute(directory_ + "/limits");
  for (const std::string_view line : split(text, "\n")) {
    const size_t space = line.find(' ');
    for (auto& [resource, values] : parse_schemata(line.substr(space + 1)))
      limits[std::string(line.substr(0, space))][resource].merge(values);
  }
  return limits;
}

Strings Record::created() const {
  const std::string text = read_attribute(directory_ + "/created");
  const std::vector<std::string_view> names = split(text, "\n");
  return {names.begin(), names.end()};
}

void Record::note(const Plan& done) const {
  Strings lines;
  Strings names = created();
  std::erase_if(names, [&](const std::string& name) { return contains(done.removals, name); });
  for (const PlannedGroup& group : done.groups) {
    for (const std::string& line : lines_for(group.schemata))
      lines.push_back(group.name + ' ' + line);
    if (group.action == PlannedGroup::Action::create && !contains(names, group.name))
      names.push_back(group.name);
  }
  save("/limits", join(lines, "\n"));
  save("/created", join(names, "\n"));
}

bool Record::is_new_message(const std::string& text) const {
  if (read_attribute(directory_ + "/said") == trim(text)) return false;
  std::error_code ignored;
  std::filesystem::create_directories(directory_, ignored);
  try {
    write_file(directory_ + "/said", text);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the message is then logged again
  }
  return true;
}

void Record::save(const char* name, const std::string& text) const {
  if (read_attribute(directory_ + name) != text) replace_file(directory_ + name, text);
}

}  // namespace steward::resctrl
