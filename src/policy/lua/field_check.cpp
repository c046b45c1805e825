#include "policy/lua/field_check.h"

#include <fmt/core.h>

#include <map>

#include "policy/lua/tokens.h"
#include "slurm/api/installation.h"
#include "slurm/client/cluster_queries.h"
#include "slurm/lua/job_desc.h"
#include "slurm/lua/job_rec.h"
#include "slurm/lua/library.h"

namespace steward::policy::lua {
namespace {

/// Which of Slurm's tables a variable holds.
enum class Holds : uint8_t { other, slurm, job_desc, job_rec, jobs, partition, part_list };

Holds by_usual_name(std::string_view name) {
  if (name == "slurm") return Holds::slurm;
  if (name == "job_desc") return Holds::job_desc;
  if (name == "job_rec") return Holds::job_rec;
  return name == "part_list" ? Holds::part_list : Holds::other;
}

Holds element_of(Holds table) {
  if (table == Holds::jobs) return Holds::job_rec;
  return table == Holds::part_list ? Holds::partition : Holds::other;
}

/// Looks for `table.field` and `table["field"]`. It follows Slurm's tables from the parameters of
/// the two entry functions through local variables, loops and calls within the file.
class Scanner {
 public:
  Scanner(const std::string& path, std::string_view code)
      : path_(path), code_(code), tokens_(tokens_of(code)) {}

  Strings findings() {
    // Each pass follows the tables through one more call.
    for (int pass = 0; pass < 4; ++pass) {
      parameters_ = std::exchange(arguments_, {});
      parameters_["slurm_job_submit"] = {Holds::job_desc, Holds::part_list};
      parameters_["slurm_job_modify"] = {Holds::job_desc, Holds::job_rec, Holds::part_list};
      findings_.clear();
      blocks_.assign(1, {});
      for (size_t i = 0; i < tokens_.size(); ++i) visit(i);
    }
    return findings_;
  }

 private:
  using Block = std::map<std::string_view, Holds>;
  using ByFunction = std::map<std::string_view, std::vector<Holds>>;
  static constexpr size_t kMostFindings = 50;
  /// How far the end of an index or of a list of arguments is searched for.
  static constexpr size_t kMostTokensInBrackets = 200;

  /// The start of an expression, as far as it is one of Slurm's tables.
  struct Table {
    Holds holds;
    size_t end;
  };

  Token at(size_t index) const { return index < tokens_.size() ? tokens_[index] : Token(); }
  bool is_word(size_t index) const { return at(index).kind == Token::Kind::word; }
  bool is_any(size_t index, std::initializer_list<std::string_view> texts) const {
    return at(index).kind != Token::Kind::string && contains(texts, at(index).text);
  }

  void visit(size_t i) {
    if (!is_word(i)) return;
    if (at(i).is("function")) {
      enter_function(i);
    } else if (is_any(i, {"do", "if", "repeat"})) {
      blocks_.push_back(at(i).is("do") ? std::exchange(loop_variables_, {}) : Block());
    } else if (is_any(i, {"end", "until"})) {
      if (blocks_.size() > 1) blocks_.pop_back();
    } else if (at(i).is("for")) {
      note_loop(i);
    } else if (at(i).is("local") && !at(i + 1).is("function")) {
      note_local(i + 1);
    } else if (at(i + 1).is("(") && i + 1 != last_parameter_list_) {
      note_call(i);
    } else if (!at(i - 1).is(".")) {
      check_access(i);
    }
  }

  Holds variable(std::string_view name) const {
    for (size_t i = blocks_.size(); i-- > 0;) {
      const auto found = blocks_[i].find(name);
      if (found == blocks_[i].end()) continue;
      if (found->second != Holds::other) return found->second;
      break;
    }
    return by_usual_name(name);
  }

  /// The first comma or closing bracket from `i` on that is not inside other brackets.
  size_t end_of_item(size_t i) const {
    int depth = 0;
    for (const size_t last = i + kMostTokensInBrackets; i < last; ++i) {
      if (depth == 0 && is_any(i, {",", ")", "]", "}"})) break;
      if (is_any(i, {"(", "[", "{"})) ++depth;
      if (is_any(i, {")", "]", "}"})) --depth;
    }
    return i;
  }

  Table table_at(size_t i) const {
    Table table{is_word(i) ? variable(at(i).text) : Holds::other, i + 1};
    if (table.holds == Holds::slurm && at(i + 1).is(".") && at(i + 2).is("jobs"))
      table = {Holds::jobs, i + 3};
    const Holds element = element_of(table.holds);
    if (element == Holds::other || !is_any(table.end, {".", "["})) return table;
    return {element, at(table.end).is(".") ? table.end + 2 : end_of_item(table.end + 1) + 1};
  }

  /// What the whole expression that starts here holds.
  Holds value_at(size_t i) const {
    const Table table = table_at(i);
    return is_any(table.end, {".", "[", ":", "(", "==", "~", "and", "or"}) ? Holds::other
                                                                           : table.holds;
  }

  void enter_function(size_t keyword) {
    size_t open = keyword + 1;
    while (is_word(open) || is_any(open, {".", ":"})) ++open;
    last_parameter_list_ = open;
    const std::vector<Holds>& known =
        parameters_[at(open == keyword + 1 ? keyword - 2 : open - 1).text];
    Block& block = blocks_.emplace_back();
    for (size_t n = 0, i = open + 1; is_word(i) && is_any(i - 1, {"(", ","}); ++n, i += 2)
      block[at(i).text] = n < known.size() ? known[n] : Holds::other;
  }

  void note_local(size_t name) {
    const Holds holds = at(name + 1).is("=") ? value_at(name + 2) : Holds::other;
    for (size_t i = name; is_word(i) && (i == name || at(i - 1).is(",")); i += 2)
      blocks_.back()[at(i).text] = holds;
  }

  void note_loop(size_t keyword) {
    loop_variables_ = {{at(keyword + 1).text, Holds::other}};
    if (!at(keyword + 2).is(",")) return;
    const bool is_over_pairs = at(keyword + 4).is("in") && at(keyword + 5).is("pairs");
    loop_variables_[at(keyword + 3).text] =
        is_over_pairs ? element_of(value_at(keyword + 7)) : Holds::other;
  }

  /// A parameter holds a table only if every call passes that table.
  void note_call(size_t name) {
    std::vector<Holds> passed;
    for (size_t i = name + 1; passed.empty() || at(i).is(","); i = end_of_item(i + 1))
      passed.push_back(value_at(i + 1));
    std::vector<Holds>& known = arguments_.try_emplace(at(name).text, passed).first->second;
    for (size_t i = 0; i < std::min(known.size(), passed.size()); ++i) {
      if (known[i] != passed[i]) known[i] = Holds::other;
    }
  }

  void check_access(size_t start) {
    const auto [holds, i] = table_at(start);
    if (holds == Holds::other || findings_.size() >= kMostFindings) return;
    const bool is_dotted = at(i).is(".") && is_word(i + 1);
    const bool is_indexed =
        at(i).is("[") && at(i + 1).kind == Token::Kind::string && at(i + 2).is("]");
    if (!is_dotted && !is_indexed) return;
    const std::string_view field = at(i + 1).text;
    const std::string_view problem =
        problem_with(holds, field, at(i + (is_dotted ? 2 : 3)).is("="));
    if (problem.empty()) return;
    const std::string_view table(at(start).text.begin(), at(i).text.begin());
    findings_.push_back(
        fmt::format("{}:{}: {}.{} {} in Slurm {}", path_,
                    std::ranges::count(code_.substr(0, field.data() - code_.data()), '\n') + 1,
                    printable(trim(truncate(table, 60))), printable(truncate(field, 60)), problem,
                    slurm::built_for().name()));
  }

  std::string_view problem_with(Holds holds, std::string_view field, bool is_assigned) {
    using Takes = slurm::JobDesc::Takes;
    bool exists = true;
    if (holds == Holds::job_desc) {
      const Takes takes = slurm::JobDesc::takes(field);
      if (takes == Takes::nothing && is_assigned) return "cannot be set";
      exists = takes != Takes::unknown_field;
    } else if (holds == Holds::job_rec) {
      exists = contains(slurm::job_rec_fields(), field);
    } else if (holds == Holds::partition) {
      exists = partition_fields_.contains(field);
    } else if (is_assigned) {
      own_constants_.push_back(field);
    } else if (!field.empty() && std::isupper(static_cast<unsigned char>(field[0])) != 0) {
      const auto is_it = [&](const slurm::LuaConstant& known) { return known.name == field; };
      exists =
          contains(own_constants_, field) || std::ranges::any_of(slurm::lua_constants(), is_it);
    }
    return exists ? "" : "does not exist";
  }

  const std::string& path_;
  std::string_view code_;
  std::vector<Token> tokens_;
  ScriptFields partition_fields_ = slurm::as_scripts_see(Partition());
  std::vector<Block> blocks_;
  Block loop_variables_;  ///< Of a `for` whose `do` is still to come.
  size_t last_parameter_list_ = 0;
  ByFunction parameters_;  ///< What the previous pass found.
  ByFunction arguments_;   ///< What this pass has found.
  std::vector<std::string_view> own_constants_{"CLUSTER_NAME"};
  Strings findings_;
};

}  // namespace

Strings unknown_fields(const std::string& path, std::string_view code) {
  return Scanner(path, code).findings();
}

}  // namespace steward::policy::lua
