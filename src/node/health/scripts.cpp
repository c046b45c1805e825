#include "node/health/scripts.h"

#include <array>
#include <cstdlib>

#include "core/base/error.h"
#include "core/base/shell_words.h"
#include "core/base/text_file.h"
#include "core/os/file.h"

namespace steward::health {
namespace {

constexpr size_t kMaxScriptSize = size_t{16} << 20;
constexpr size_t kMaxFiles = 100'000;
constexpr std::array kNhcSettings{"/etc/default/nhc", "/etc/sysconfig/nhc"};

bool is_stock_script(std::string_view file) {
  return file.starts_with("lbnl_") || file == "common.nhc" || file == "csc_nvidia_smi.nhc";
}

bool is_command(std::string_view line) {
  return !trim(line).empty() && !trim(line).starts_with('#');
}

Script nhc_settings() {
  for (const char* path : kNhcSettings) {
    if (!file_exists(path)) continue;
    Script script = Script::read(path);
    if (!script.mistake.empty() || std::ranges::any_of(lines_of(script.text), is_command))
      return script;
  }
  return {};
}

}  // namespace

Script Script::read(std::string path) {
  Script script{.path = std::move(path)};
  try {
    const std::string bytes = read_file(script.path, kMaxScriptSize);
    script.text = TextFile::decode_for_shell(script.path, bytes).text;
    script.is_as_on_disk = script.text == bytes;
  } catch (const Error& error) {
    script.mistake = error.what();
  }
  return script;
}

std::string Script::sourcing() const {
  if (text.empty()) return "";
  if (is_as_on_disk) return fmt::format(". {}\n", shell_quoted(path));
  return fmt::format(". <(printf %s {})\n", shell_quoted(text));
}

std::string Scripts::directory_for(const std::string& file) {
  const std::string beside = path_beside(file, "scripts");
  return file_exists(beside) ? beside : "/etc/nhc/scripts";
}

Scripts Scripts::beside(const std::string& file, Strings one_check) {
  Scripts scripts{.settings = nhc_settings(), .one_check = std::move(one_check)};
  const std::string directory = directory_for(file);
  Strings names;
  try {
    if (file_exists(directory)) names = list_directory(directory, kMaxFiles);
  } catch (const Error& error) {
    scripts.own.push_back({.path = directory, .mistake = error.what()});
  }
  for (const std::string& name : names) {
    if (name.starts_with('.') || !name.ends_with(".nhc")) continue;
    const std::string path = fmt::format("{}/{}", directory, name);
    if (is_stock_script(name)) {
      scripts.stock.push_back(path);
      continue;
    }
    scripts.own.push_back(Script::read(path));
    std::ranges::copy(functions_in(scripts.own.back().text),
                      std::back_inserter(scripts.own_functions));
  }
  return scripts;
}

Strings Scripts::paths_for(const std::string& file) {
  const Scripts scripts = beside(file);
  Strings paths{file, path_beside(file, "scripts"), directory_for(file)};
  paths.insert(paths.end(), kNhcSettings.begin(), kNhcSettings.end());
  paths.insert(paths.end(), scripts.stock.begin(), scripts.stock.end());
  for (const Script& script : scripts.own) paths.push_back(script.path);
  return paths;
}

bool Scripts::redefine(std::string_view name) const {
  return contains(own_functions, name) ||
         std::getenv(fmt::format("BASH_FUNC_{}%%", name).c_str()) != nullptr;
}

Strings functions_in(std::string_view script) {
  Strings names;
  for (const std::string_view line : lines_of(script)) {
    const std::vector<std::string_view> words = split(line, " \t(){");
    if (words.size() > 1 && words[0] == "function") {
      names.emplace_back(words[1]);
    } else if (!words.empty() && trim(line).starts_with(words[0]) &&
               trim(trim(line).substr(words[0].size())).starts_with('(')) {
      names.emplace_back(words[0]);
    }
  }
  return names;
}

}  // namespace steward::health
