#include "core/cli/options.h"

#include <getopt.h>

#include <deque>
#include <map>

#include "core/os/process.h"

namespace steward {
namespace {

class GetoptTables {
 public:
  GetoptTables(std::span<const Option> known, Arguments::Order order)
      : letters(order == Arguments::Order::any ? "-:" : "+:") {
    for (const Option& each : known) {
      for (const std::string_view spelling : split(each.spellings, " ")) add(each, spelling);
    }
    long_names.push_back({});
  }

  std::string letters;
  std::vector<option> long_names;
  std::map<int, const Option*> by_code;
  /// getopt would read `-cwd` as three letters.
  std::map<std::string_view, const Option*> whole_words;

 private:
  void add(const Option& each, std::string_view spelling) {
    const bool takes_value = !each.values.empty();
    if (spelling.size() == 2) {
      letters.append(spelling.substr(1)).append(takes_value ? ":" : "");
      by_code[spelling[1]] = &each;
    } else if (spelling.starts_with("--")) {
      const int code = 256 + static_cast<int>(long_names.size());
      long_names.push_back({texts_.emplace_back(spelling.substr(2)).c_str(),
                            takes_value ? required_argument : no_argument, nullptr, code});
      by_code[code] = &each;
    } else {
      whole_words[spelling] = &each;
    }
  }

  std::deque<std::string> texts_;
};

std::string_view name_of(const Option& option) { return split(option.spellings, " ").front(); }

/// Moves getopt past the word and its values.
Arguments::Given take_whole_word(const Option& option, const Strings& line) {
  const auto count = static_cast<int>(split(option.values, " ").size());
  if (std::cmp_greater_equal(optind + count, line.size()))
    throw UsageError("{} needs {}", line[optind], option.values);
  const std::span values = std::span(line).subspan(optind + 1, count);
  optind += 1 + count;
  return {name_of(option), join(values, " ")};
}

}  // namespace

Arguments Arguments::parse(const Strings& words, std::span<const Option> known, Order order) {
  constexpr int kOperand = 1;
  const GetoptTables tables(known, order);
  Strings line{""};
  line.insert(line.end(), words.begin(), words.end());
  const std::vector<char*> argv = to_argv(line);
  const auto next = [&](size_t count) {
    return getopt_long(static_cast<int>(count), argv.data(), tables.letters.c_str(),
                       tables.long_names.data(), nullptr);
  };
  optind = 0;
  next(1);  // This only resets getopt.

  Arguments found;
  while (std::cmp_less(optind, line.size())) {
    const std::string& word = line[optind];
    if (const auto whole = tables.whole_words.find(word); whole != tables.whole_words.end()) {
      found.options.push_back(take_whole_word(*whole->second, line));
      continue;
    }
    const int code = next(line.size());
    if (code < 0) break;
    const std::string typed = word.starts_with("--") ? word : std::string{'-', char(optopt)};
    if (code == ':') throw UsageError("{} needs a value", printable(typed));
    if (code == '?') throw UsageError("there is no option {}", excerpt(typed));
    if (code == kOperand) {
      found.operands.emplace_back(optarg);
    } else {
      const Option& option = *tables.by_code.at(code);
      found.options.push_back({name_of(option), option.values.empty() ? "" : optarg});
    }
  }
  found.operands.insert(found.operands.end(), line.begin() + optind, line.end());
  return found;
}

bool Arguments::has(std::string_view name) const { return last(name).has_value(); }

Strings Arguments::all(std::string_view name) const {
  Strings values;
  for (const Given& given : options) {
    if (given.name == name) values.push_back(given.value);
  }
  return values;
}

std::optional<std::string> Arguments::last(std::string_view name) const {
  const Strings values = all(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::string options_help(std::span<const Option> options) {
  const auto form_of = [](const Option& option) {
    return fmt::format("{} {}", join(split(option.spellings, " "), ", "), option.values);
  };
  size_t width = 0;
  for (const Option& option : options) {
    if (!option.help.empty()) width = std::max(width, form_of(option).size());
  }
  std::string text;
  for (const Option& option : options) {
    if (!option.help.empty())
      text += fmt::format("  {:{}}  {}\n", form_of(option), width, option.help);
  }
  return text;
}

}  // namespace steward
