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

/// A no-break space beside the prefix must not hide a directive. In Latin-1 it is the byte A0
/// alone.
bool is_directive(std::string_view line, std::string_view prefix) {
  line.remove_prefix(
      std::min({line.find_first_not_of(" \t\xC2\xA0"), line.find(prefix), line.size()}));
  if (!line.starts_with(prefix)) return false;
  const std::string_view rest = line.substr(prefix.size());
  return rest.find_first_of(" \t-") == 0 || rest.starts_with(kNoBreakSpace) ||
         (!rest.empty() && utf8_length(rest) == 0);
}

void reject_invisible_mistakes(std::string_view text) {
  if (const std::string_view mistake = invisible_mistake_in(text); !mistake.empty())
    throw Error("{}", mistake);
}

}  // namespace

Script::Script(std::string name, const std::string& bytes)
    : name_(std::move(name)), text_(TextFile::decode_for_shell(name_, bytes).text) {
  if (trim(text_).empty()) throw Error("{} is empty", name_);
  needs_conversion_ = !text_.starts_with("#!") || interpreter().empty() || text_ != bytes;
}

std::vector<Script::Directive> Script::directives(std::string_view prefix,
                                                  Strings& warnings) const {
  std::vector<Directive> found;
  if (prefix.empty()) return found;
  bool is_in_header = true;
  for (int number = 0; const std::string_view whole : lines_of(text_)) {
    ++number;
    const std::string_view line = trim(whole);
    if (is_in_header && line.starts_with('#') && line.find('\r') != std::string_view::npos)
      throw Error("{}:{}: a carriage return inside a line; save the file with LF or CRLF line ends",
                  name_, number);
    if (!is_directive(line, prefix)) {
      is_in_header = is_in_header && (line.empty() || line.starts_with('#') || line == ":");
      continue;
    }
    const std::string place = fmt::format("{}:{}", name_, number);
    if (!is_in_header) {
      warnings.push_back(
          fmt::format("{}: {} lines after the first command are ignored", place, prefix));
      break;
    }
    try {
      const size_t start = line.find(prefix) + prefix.size();
      const std::string_view options = without_comment(line.substr(start));
      reject_invisible_mistakes(line.substr(0, start + options.size()));
      found.push_back({place, split_words(options)});
    } catch (const Error& error) {
      throw Error("{}: {}", place, error.what());
    }
  }
  return found;
}

std::string_view Script::body() const {
  // An editor or a here-document may leave blank lines above the `#!` line.
  const std::string_view rest = std::string_view(text_).substr(text_.find_first_not_of(" \t\n"));
  return rest.starts_with("#!") ? rest : text_;
}

std::string_view Script::interpreter() const {
  const std::string_view text = body();
  return text.starts_with("#!") ? trim(text.substr(0, text.find('\n')).substr(2)) : "";
}

bool Script::has_job_name() const {
  return std::ranges::any_of(lines_of(text_), [](std::string_view line) {
    return line.starts_with("#SBATCH") &&
           std::ranges::any_of(split(line, " \t"), [](std::string_view word) {
             return word.starts_with("-J") || word.starts_with("--job-name");
           });
  });
}

std::string Script::runnable(std::string_view shell) const {
  return interpreter().empty() ? fmt::format("#!{}\n{}", shell, body()) : std::string(body());
}

}  // namespace steward::torque
