#include "node/health/nhc_conf.h"

#include "node/health/arguments.h"

namespace steward::health {
namespace {

/// Reads a line as the shell's `read` does: removes one level of backslashes, and joins the next
/// line after a final backslash. Adds the number of lines to `count`.
std::string take_line(std::string_view& text, int& count) {
  std::string line;
  for (++count; !text.empty() && text.front() != '\n'; text.remove_prefix(1)) {
    if (text.front() == '\\' && text.size() > 1) text.remove_prefix(1);
    if (text.front() == '\n') {
      ++count;
    } else {
      line += text.front();
    }
  }
  if (!text.empty()) text.remove_prefix(1);
  return line;
}

size_t start_of_comment(std::string_view check) {
  char quote = 0;
  for (size_t i = 0; i < check.size(); ++i) {
    if (check[i] == '\\' && quote != '\'') {
      ++i;
    } else if (quote != 0) {
      if (check[i] == quote) quote = 0;
    } else if (check[i] == '\'' || check[i] == '"') {
      quote = check[i];
    } else if (check[i] == '#' && (i == 0 || check[i - 1] == ' ')) {
      return i;
    }
  }
  return check.size();
}

FaultClass read_fault_class(std::string_view name) {
  const auto* found = std::ranges::find(kFaultClassNames, name);
  if (found == kFaultClassNames.end())
    throw Invalid("the class {} is not one of {}", excerpt(name), join(kFaultClassNames, ", "));
  return static_cast<FaultClass>(found - kFaultClassNames.begin());
}

/// From the part of the comment that begins with `# steward:`.
void read_marks(std::string_view comment, Line& line) {
  constexpr std::string_view kOurs = "steward:";
  for (const std::string text = lowercase(comment);
       const std::string_view part : split(text, "#(")) {
    if (!trim(part).starts_with(kOurs)) continue;
    for (const std::string_view mark : split(trim(part).substr(kOurs.size()), " ,")) {
      if (mark == "shared") {
        line.is_shared = true;
      } else if (mark == "late") {
        line.is_late = true;
      } else if (mark.starts_with("timeout=")) {
        line.timeout = read_duration(std::string(mark.substr(mark.find('=') + 1)));
      } else if (mark.starts_with("class=")) {
        line.fault = read_fault_class(mark.substr(mark.find('=') + 1));
      } else {
        throw Invalid("{} is not one of shared, late, timeout=10s and class=reboot", excerpt(mark));
      }
    }
  }
}

/// True if the target begins with a character that no host name, glob, regex or range begins with.
bool has_own_delimiter(const Match& target) {
  const std::string& pattern = target.pattern();
  if (pattern.size() > 1 && pattern[1] == '(') return false;
  return pattern.empty() || (std::isalnum(static_cast<unsigned char>(pattern[0])) == 0 &&
                             std::string_view("*?[/{").find(pattern[0]) == std::string_view::npos);
}

/// Returns whether the line may apply to this node.
bool read_line(std::string_view text, const Strings& names, bool has_own_delimiters, Line& line) {
  const size_t bars = text.find("||");
  if (bars == std::string_view::npos)
    throw Invalid("expected 'TARGET || CHECK', as in '* || check_munge'");
  const Match target(std::string(trim(text.substr(0, bars))));
  // NHC lets the shell split the check and put it together again, even inside quotes.
  const std::string check = join(split(text.substr(bars + 2), " \t"), " ");
  const size_t comment = start_of_comment(check);
  line.check = trim(check.substr(0, comment));
  if (line.check.empty()) return false;

  if (!has_own_delimiter(target)) {
    const auto is_found = [&](const std::string& name) { return target.finds(name); };
    if (!names.empty() && std::ranges::any_of(names, is_found) == target.is_negated()) return false;
  } else if (has_own_delimiters) {
    line.has_own_delimiter = true;
  } else {
    throw Invalid("no host can match the target {}", excerpt(target.text()));
  }
  line.target = target.text();
  read_marks(check.substr(comment), line);
  return true;
}

}  // namespace

std::vector<Line> read_nhc_conf(const TextFile& file, const Strings& names,
                                bool has_own_delimiters) {
  std::vector<Line> lines;
  int count = 0;
  for (std::string_view rest = file.text; !rest.empty();) {
    Line line{.number = count + 1};
    const std::string text(trim(take_line(rest, count)));
    if (text.empty() || text.starts_with('#')) continue;
    try {
      if (!read_line(text, names, has_own_delimiters, line)) continue;
    } catch (const Invalid& error) {
      if (line.check.empty()) line.check = truncate(text, 80);
      line.mistake = error.what();
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace steward::health
