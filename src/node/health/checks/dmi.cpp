// What dmidecode says of the machine.

#include "node/health/arguments.h"
#include "node/health/program.h"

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

/// A pattern that some line must match or, if the first word is `!`, that no line may match.
class Expectation {
 public:
  Expectation(const Strings& words, bool is_negated)
      : match_(pattern_in(words)), is_negated_(is_negated || words.front() == "!") {}

  void require_of(const Strings& lines) const {
    const auto found = std::ranges::find_if(lines, match_);
    if (found == lines.end() && !is_negated_) throw Failure("nothing matches {}", match_.text());
    if (found != lines.end() && is_negated_) throw Failure("found {}", trim(*found));
  }

 private:
  static std::string pattern_in(std::span<const std::string> words) {
    if (!words.empty() && words.front() == "!") words = words.subspan(1);
    if (words.empty()) throw Invalid("no pattern is given");
    return join(words, " ");
  }

  Match match_;
  bool is_negated_;
};

void check_data(Call& call) {
  const Arguments arguments(call.words, "!h:nt:");
  const Expectation expectation(arguments.rest(), arguments.has('!') || arguments.has('n'));
  call.arguments_are_valid();
  const std::string type = arguments.value('t');
  const std::string handles = lowercase(arguments.value('h'));
  Strings lines;
  for (const Entry& entry : entries_in(dmidecode(call))) {
    if ((type.empty() || type == entry.type || type == entry.title) &&
        (handles.empty() || contains(split(handles, " "), lowercase(entry.handle))))
      lines = lines + entry.lines;
  }
  if (lines.empty() && handles.empty()) throw Failure("there is no entry of type {}", type);
  expectation.require_of(lines);
}

void check_raw_data(Call& call) {
  const Expectation expectation(call.words, false);
  call.arguments_are_valid();
  const std::vector<std::string_view> lines = split(dmidecode(call), "\n");
  expectation.require_of({lines.begin(), lines.end()});
}

}  // namespace

extern const Family kDmiChecks{
    {"check_dmi_data_match", check_data},
    {"check_dmi_raw_data_match", check_raw_data},
};

}  // namespace steward::health
