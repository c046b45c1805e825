#include "policy/lua/field_check.h"

#include <fmt/core.h>

#include "slurm/api/installation.h"
#include "slurm/lua/job_desc.h"
#include "slurm/lua/job_rec.h"
#include "slurm/lua/library.h"

namespace steward::policy::lua {
namespace {

struct Token {
  enum class Kind : uint8_t { word, string, symbol };
  Kind kind = Kind::symbol;
  std::string_view text;  ///< A string's, without its quotes.

  bool is(std::string_view word) const { return kind != Kind::string && text == word; }
};

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// The length of the `[==[ ... ]==]` that starts the code, or 0.
size_t long_bracket_length(std::string_view code) {
  const size_t second = code.find_first_not_of('=', 1);
  if (!code.starts_with('[') || second == std::string_view::npos || code[second] != '[') return 0;
  const std::string closing = ']' + std::string(second - 1, '=') + ']';
  const size_t end = code.find(closing, second);
  return end == std::string_view::npos ? code.size() : end + closing.size();
}

/// Takes a token, or else a space or comment, off the front.
std::optional<Token> take_token(std::string_view& code) {
  const auto take = [&](size_t length) {
    const std::string_view taken = code.substr(0, length);
    code.remove_prefix(taken.size());
    return taken;
  };
  if (code.starts_with("--")) {
    take(2);
    const size_t block = long_bracket_length(code);
    take(block > 0 ? block : code.find_first_of("\r\n"));
    return std::nullopt;
  }
  if (const size_t block = long_bracket_length(code))
    return Token{Token::Kind::string, take(block)};
  if (code[0] == '"' || code[0] == '\'') {
    size_t end = 1;
    while (end < code.size() && code[end] != code[0]) end += code[end] == '\\' ? 2 : 1;
    return Token{Token::Kind::string, take(end + 1).substr(1, end - 1)};
  }
  if (is_word_character(code[0]))
    return Token{Token::Kind::word,
                 take(std::ranges::find_if_not(code, is_word_character) - code.begin())};
  const std::string_view symbol = take(code.starts_with("==") || code.starts_with("..") ? 2 : 1);
  if (std::isspace(static_cast<unsigned char>(symbol[0])) != 0) return std::nullopt;
  return Token{Token::Kind::symbol, symbol};
}

/// Looks for `table.field` and `table["field"]`, knowing the tables by their usual names and by
/// those that the file gives to the parameters of its two functions.
class Scanner {
 public:
  Scanner(const std::string& path, std::string_view code) : path_(path), code_(code) {
    while (!code.empty()) {
      if (const auto token = take_token(code)) tokens_.push_back(*token);
    }
  }

  Strings findings() {
    constexpr size_t kMostFindings = 50;
    for (size_t i = 0; i < tokens_.size() && findings_.size() < kMostFindings; ++i) {
      if (at(i).is("function")) note_parameters(i);
      if (at(i).kind != Token::Kind::word || at(i - 1).is(".")) continue;
      if (at(i + 1).is(".") && at(i + 2).kind == Token::Kind::word)
        check(at(i).text, at(i + 2).text, at(i + 3).is("="));
      if (at(i + 1).is("[") && at(i + 2).kind == Token::Kind::string && at(i + 3).is("]"))
        check(at(i).text, at(i + 2).text, at(i + 4).is("="));
    }
    return findings_;
  }

 private:
  Token at(size_t index) const { return index < tokens_.size() ? tokens_[index] : Token(); }

  /// In any other function a short name such as `job` may mean something else.
  void note_parameters(size_t keyword) {
    size_t open = keyword + 1;
    while (at(open).kind == Token::Kind::word || at(open).is(".")) ++open;
    const Token name = at(open == keyword + 1 ? keyword - 2 : open - 1);
    const bool is_modify = name.is("slurm_job_modify");
    const bool has_one = at(open + 1).kind == Token::Kind::word;
    desc_ = has_one && (is_modify || name.is("slurm_job_submit")) ? at(open + 1).text : "";
    rec_ = has_one && is_modify && at(open + 2).is(",") ? at(open + 3).text : "";
  }

  bool is_constant(std::string_view name) const {
    const auto is_it = [&](const slurm::LuaConstant& known) { return known.name == name; };
    return contains(own_constants_, name) || std::ranges::any_of(slurm::lua_constants(), is_it);
  }

  void check(std::string_view table, std::string_view field, bool is_assigned) {
    using Takes = slurm::JobDesc::Takes;
    std::string_view problem;
    if (table == "job_desc" || table == desc_) {
      const Takes takes = slurm::JobDesc::takes(field);
      if (takes == Takes::unknown_field) problem = "does not exist";
      if (takes == Takes::nothing && is_assigned) problem = "cannot be set";
    } else if (table == "job_rec" || table == rec_) {
      if (!slurm::is_job_rec_field(field)) problem = "does not exist";
    } else if (table == "slurm" && is_assigned) {
      own_constants_.push_back(field);
    } else if (table == "slurm" && !field.empty() &&
               std::isupper(static_cast<unsigned char>(field[0])) != 0) {
      if (!is_constant(field)) problem = "does not exist";
    }
    if (problem.empty()) return;
    findings_.push_back(
        fmt::format("{}:{}: {}.{} {} in Slurm {}", path_,
                    std::ranges::count(code_.substr(0, field.data() - code_.data()), '\n') + 1,
                    table, printable(truncate(field, 60)), problem, slurm::built_for().name()));
  }

  const std::string& path_;
  std::string_view code_;
  std::vector<Token> tokens_;
  std::string_view desc_;
  std::string_view rec_;
  std::vector<std::string_view> own_constants_{"CLUSTER_NAME"};
  Strings findings_;
};

}  // namespace

Strings unknown_fields(const std::string& path, std::string_view code) {
  return Scanner(path, code).findings();
}

}  // namespace steward::policy::lua
