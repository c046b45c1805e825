// What dmidecode says of the machine.
#include <array>

#include "health/arguments.h"
#include "health/program.h"

namespace steward::health {
namespace {

struct Entry {
  std::string handle;
  std::string type;
  std::string title;
  Strings lines;  ///< Each as `Title: Key: value`.
};

const std::string& dmidecode(Call& call) {
  static std::string output;
  if (output.empty()) output = run_tool(call, {"dmidecode"}, Keep::output).output;
  if (output.find("\nHandle ") == std::string::npos) throw Error("dmidecode finds no tables");
  return output;
}

std::vector<Entry> entries_in(std::string_view output) {
  std::vector<Entry> entries;
  Strings headings;
  for (const std::string_view line : split(output, "\n")) {
    const std::vector<std::string_view> words = split(line, " ,");
    if (line.starts_with("Handle ") && words.size() > 4) {
      entries.push_back({std::string(words[1]), std::string(words[4])});
      headings.clear();
    } else if (!entries.empty() && !trim(line).empty()) {
      const size_t depth = line.find_first_not_of(" \t");
      const std::string text(line.substr(depth));
      if (depth < headings.size()) headings.resize(depth);
      if (depth == 0) entries.back().title = text;
      if (depth > 0) entries.back().lines.push_back(join(headings, " ") + ' ' + text);
      headings.push_back(text.ends_with(':') ? text : text + ':');
    }
  }
  return entries;
}

void judge(const Strings& lines, Strings words, bool is_negated) {
  if (!words.empty() && words.front() == "!") {
    is_negated = true;
    words.erase(words.begin());
  }
  if (words.empty()) throw Invalid("nothing to match is given");
  const Match match(join(words, " "));
  const auto found = std::ranges::find_if(lines, match);
  if (found == lines.end() && !is_negated) throw Failure("nothing matches {}", match.text());
  if (found != lines.end() && is_negated) throw Failure("found {}", trim(*found));
}

void check_data(Call& call) {
  const Arguments arguments(call.words, "!h:nt:");
  const std::string type = arguments.value('t');
  const std::string handles = lowercase(arguments.value('h'));
  Strings lines;
  for (const Entry& entry : entries_in(dmidecode(call))) {
    if ((type.empty() || type == entry.type || type == entry.title) &&
        (handles.empty() || contains(split(handles, " "), lowercase(entry.handle))))
      lines = lines + entry.lines;
  }
  if (lines.empty() && handles.empty()) throw Failure("there is no entry of type {}", type);
  judge(lines, arguments.rest(), arguments.has('!') || arguments.has('n'));
}

void check_raw_data(Call& call) {
  const std::vector<std::string_view> lines = split(dmidecode(call), "\n");
  judge({lines.begin(), lines.end()}, call.words, false);
}

constexpr std::array kChecks{
    CheckType{"check_dmi_data_match", check_data},
    CheckType{"check_dmi_raw_data_match", check_raw_data},
};

}  // namespace

extern const Family kDmiChecks{kChecks};

}  // namespace steward::health
