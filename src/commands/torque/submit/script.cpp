#include "commands/torque/submit/script.h"

#include "core/base/error.h"
#include "core/base/shell_words.h"
#include "core/base/text_file.h"

namespace steward::torque {
namespace {

std::string_view without_comment(std::string_view line) {
  char quote = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    if (quote != 0) {
      if (line[at] == quote) quote = 0;
    } else if (line[at] == '"' || line[at] == '\'') {
      quote = line[at];
    } else if (line[at] == '#' && at > 0 && (line[at - 1] == ' ' || line[at - 1] == '\t')) {
      return line.substr(0, at);
    }
  }
  return line;
}

bool is_directive(std::string_view line, std::string_view prefix) {
  return line.starts_with(prefix) && line.substr(prefix.size(), 1).find_first_of(" \t-") == 0;
}

}  // namespace

Script::Script(std::string name, const std::string& bytes)
    : name_(std::move(name)), text_(TextFile::decode_for_shell(name_, bytes).text) {
  if (trim(text_).empty()) throw Error("{} is empty", name_);
  body_ = text_;
  // An editor or a here-document may leave blank lines above it.
  if (const size_t first = body_.find_first_not_of(" \t\n"); body_.compare(first, 2, "#!") == 0)
    body_.erase(0, first);
  is_mended_ = body_ != bytes;
}

std::vector<Script::Directive> Script::directives(std::string_view prefix,
                                                  Strings& warnings) const {
  std::vector<Directive> found;
  if (prefix.empty()) return found;
  const std::vector<std::string_view> lines = lines_of(text_);
  bool is_in_head = true;
  for (size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = trim(lines[index]);
    if (!is_directive(line, prefix)) {
      is_in_head = is_in_head && (line.empty() || line.starts_with('#') || line == ":");
      continue;
    }
    const std::string place = fmt::format("{}:{}", name_, index + 1);
    if (!is_in_head) {
      warnings.push_back(
          fmt::format("{}: {} lines after the first command are ignored", place, prefix));
      break;
    }
    try {
      found.push_back({place, split_words(without_comment(line.substr(prefix.size())))});
    } catch (const Error& error) {
      throw Error("{}: {}", place, error.what());
    }
  }
  return found;
}

std::string_view Script::interpreter() const {
  if (!body_.starts_with("#!")) return {};
  return trim(std::string_view(body_).substr(0, body_.find('\n')).substr(2));
}

bool Script::names_itself() const {
  return std::ranges::any_of(lines_of(text_), [](std::string_view line) {
    return line.starts_with("#SBATCH") &&
           std::ranges::any_of(split(line, " \t"), [](std::string_view word) {
             return word.starts_with("-J") || word.starts_with("--job-name");
           });
  });
}

std::string Script::runnable(std::string_view shell) const {
  return interpreter().empty() ? fmt::format("#!{}\n{}", shell, body_) : body_;
}

}  // namespace steward::torque
