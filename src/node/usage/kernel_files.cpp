#include "node/usage/kernel_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <memory>

namespace steward::usage {
namespace {

Strings entries_of(const std::string& directory, bool only_directories) {
  Strings names;
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(directory.c_str()), closedir);
  while (const dirent* entry = entries ? readdir(entries.get()) : nullptr) {
    if (entry->d_name[0] != '.' && (!only_directories || entry->d_type == DT_DIR))
      names.emplace_back(entry->d_name);
  }
  return names;
}

}  // namespace

Fd open_if_there(const std::string& path) { return Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC)); }

std::string read_again(const Fd& file) {
  std::array<char, 8192> buffer;  // NOLINT(*-member-init): pread fills it
  const ssize_t size = file.get() < 0 ? 0 : pread(file.get(), buffer.data(), buffer.size(), 0);
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

Strings names_in(const std::string& directory) { return entries_of(directory, false); }

Strings directories_from(const std::string& directory) {
  Strings all{directory};
  for (size_t next = 0; next < all.size(); ++next) {
    for (const std::string& name : entries_of(all[next], true))
      all.push_back(all[next] + '/' + name);
  }
  return all;
}

Number number_after(std::string_view name, std::string_view text) {
  for (size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    const std::string_view rest = text.substr(at + name.size());
    const bool starts_word = at == 0 || text[at - 1] == '\n' || text[at - 1] == ' ';
    if (starts_word && (rest.starts_with(' ') || rest.starts_with('=')))
      return parse_number(rest.substr(1, rest.find_first_of(" \n", 1) - 1));
  }
  return std::nullopt;
}

}  // namespace steward::usage
