#include "slurm/conf/plugstack.h"

#include "core/config/config_files.h"
#include "slurm/conf/slurm_conf.h"

namespace steward::slurm {
namespace {

void add(Plugstack& stack, const std::string& file) {
  if (contains(stack.files, file)) return;
  stack.files.push_back(file);
  const std::string text = TextFile::decode(file, read_file(file, ConfigFiles::kLargestFile)).text;
  for (int number = 0; const std::string_view line : lines_of(text)) {
    const std::string place = fmt::format("{}:{}", file, ++number);
    const std::vector<std::string_view> words = split(line.substr(0, line.find('#')), " \t");
    if (words.empty()) continue;
    if (words.size() < 2 || !contains(Strings{"required", "optional", "include"}, words[0]))
      throw Error("{}: expected 'required', 'optional' or 'include', followed by a path", place);
    if (words[0] == "include") {
      for (const std::string& other : matching_paths(path_beside(file, words[1])))
        add(stack, other);
    } else {
      stack.entries.push_back({place, words[0] == "required", std::string(words[1]),
                               Strings(words.begin() + 2, words.end())});
    }
  }
}

}  // namespace

std::string Plugstack::Entry::argument(std::string_view name) const {
  for (const std::string& each : arguments) {
    if (each.starts_with(fmt::format("{}=", name))) return each.substr(name.size() + 1);
  }
  return "";
}

Plugstack Plugstack::read(const std::string& path) {
  Plugstack stack{.path = path};
  if (FileStamp::of(path).error != ENOENT) add(stack, path);
  return stack;
}

const Plugstack::Entry* Plugstack::find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      entries, [&](const Entry& entry) { return name_in(entry.plugin) == name; });
  return found == entries.end() ? nullptr : &*found;
}

}  // namespace steward::slurm
