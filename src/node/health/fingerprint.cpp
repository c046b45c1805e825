#include "node/health/fingerprint.h"

#include <array>
#include <list>
#include <map>
#include <set>

#include "core/base/hash.h"
#include "core/os/fork.h"
#include "node/health/check.h"
#include "node/health/evaluator.h"

namespace steward::health {
namespace {

using Names = std::set<std::string_view>;

// No variable can have these names. They stand for all the site's scripts, and for all that is
// exported to programs.
constexpr std::string_view kScripts = "*";
constexpr std::string_view kExported = "@";
constexpr std::string_view kUsedByBash = "* @ PATH TIMEOUT";

/// The variables that built-in checks read, by the start of the check's name.
constexpr auto kUsedByChecks = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"check_cmd_", "@ PATH TIMEOUT"},
    {"check_dmi_", "@ PATH TIMEOUT"},
    {"check_gpu", "TIMEOUT KMSG_FILE"},
    {"check_hw_mcelog",
     "@ PATH TIMEOUT MCELOG MCELOG_ARGS MCELOG_MAX_CORRECTED_RATE MCELOG_MAX_UNCORRECTED_RATE"},
    {"check_kernel_log", "KMSG_FILE"},
    {"check_munge", "@ PATH TIMEOUT SLURM_CONF"},
    {"check_net_ping", "@ PATH TIMEOUT"},
    {"check_nv_", "@ PATH TIMEOUT NVIDIA_HEALTHMON NVIDIA_HEALTHMON_ARGS"},
    {"check_nvsmi_", "@ PATH TIMEOUT NVIDIA_SMI_HEALTHMON NVIDIA_SMI_HEALTHMON_ARGS"},
    {"check_ps_", "MAX_SYS_UID LOGIN_DEFS_SRC"},
    {"check_ps_unauth_users", "@ PATH NHC_AUTH_USERS SQUEUE_CMD SQUEUE_NODE SQUEUE_FMT_ARGS"},
    {"check_ps_userproc_lineage", "NHC_AUTH_USERS RM_DAEMON_MATCH"},
});

bool is_in_name(char letter) {
  return letter == '_' || std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

std::string without_comments(std::string_view text) {
  std::vector<std::string_view> lines = split(text, "\n");
  std::erase_if(lines, [](std::string_view line) { return trim(line).starts_with('#'); });
  return join(lines, "\n");
}

/// Empty if the line reads no file. Nullopt if the file cannot be read, for example because its
/// mount hangs.
std::optional<std::string> text_sourced_by(const Line& line, const std::string& file) {
  const std::string path = path_sourced_by(line, file);
  if (path.empty()) return "";
  try {
    return run_in_child([&] { return read_file(path, size_t{16} << 20); }, std::chrono::seconds(2));
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// The names in some shell text. This does not parse it, and so finds too many rather than too few.
struct ShellText {
  uint64_t hash;
  Names used;
  Names defined;

  explicit ShellText(std::string_view text) : hash(stable_hash(without_comments(text))) {
    for (std::string_view previous; !text.empty();) {
      const std::string_view name(text.begin(), std::ranges::find_if_not(text, is_in_name));
      text.remove_prefix(std::max<size_t>(name.size(), 1));
      if (name.empty()) continue;
      const bool is_defined = text.starts_with('=') || text.starts_with("+=") ||
                              trim(text).starts_with("()") || previous == "function";
      if (is_defined) defined.insert(name);
      if (name == "export") defined.insert(kExported);
      use(name);
      previous = name;
    }
  }

  void use_all(std::string_view names) {
    for (const std::string_view name : split(names, " ")) used.insert(name);
  }

 private:
  void use(std::string_view name) {
    used.insert(name);
    for (const auto& [start, variables] : kUsedByChecks) {
      if (name.starts_with(start)) use_all(variables);
    }
  }
};

/// The texts that define variables and functions, as far as the file has been read.
class Definitions {
 public:
  void add(ShellText text) {
    for (const std::string_view name : text.defined) by_name_.emplace(name, texts_.size());
    texts_.push_back(std::move(text));
  }

  /// The hashes of the definitions of these names, and recursively of the names that those
  /// definitions use.
  std::string hashes_for(Names names) const {
    std::set<size_t> found;
    for (std::vector open(names.begin(), names.end()); !open.empty();) {
      const auto [first, last] = by_name_.equal_range(open.back());
      open.pop_back();
      for (auto each = first; each != last; ++each) {
        if (!found.insert(each->second).second) continue;
        std::ranges::copy_if(texts_[each->second].used, std::back_inserter(open),
                             [&](std::string_view name) { return names.insert(name).second; });
      }
    }
    std::string hashes;
    for (const size_t index : found) hashes += fmt::format(" {:x}", texts_[index].hash);
    return hashes;
  }

 private:
  std::vector<ShellText> texts_;
  std::multimap<std::string_view, size_t> by_name_;
};

}  // namespace

std::string path_sourced_by(const Line& line, const std::string& file) {
  const std::vector<std::string_view> words = split(line.check, " ;\"'");
  if (line.number == 0 || words.size() < 2 || (words[0] != "." && words[0] != "source")) return "";
  std::string path(words[1]);
  for (const auto& [name, value] :
       {std::pair{"CONFDIR", directory_of(file)}, {"INCDIR", Scripts::directory_for(file)}}) {
    for (const std::string& form : {fmt::format("${}", name), fmt::format("${{{}}}", name)}) {
      if (path.starts_with(form)) path.replace(0, form.size(), value);
    }
  }
  return path;
}

std::vector<Fingerprint> fingerprints_of(std::span<const Line> lines, const Scripts& scripts,
                                         const Settings& settings) {
  Definitions definitions;
  const auto add_script = [&](const Script& script) {
    ShellText text(script.text);
    text.defined.insert(kScripts);
    if (!script.text.empty()) definitions.add(std::move(text));
  };
  add_script(scripts.settings);
  std::ranges::for_each(scripts.own, add_script);

  std::list<std::string> sourced_texts;
  std::vector<Fingerprint> fingerprints;
  for (const Line& line : lines) {
    ShellText text(line.check);
    const bool is_built_in = find_check(line.check.substr(0, line.check.find(' '))) != nullptr;
    if (!is_built_in && !only_assigns(line)) text.use_all(kUsedByBash);
    const std::optional<std::string> sourced = text_sourced_by(line, settings.file);
    if (sourced && !sourced->empty()) {
      ShellText file(sourced_texts.emplace_back(*sourced));
      // The line's own text stands for the file's name, so that the line changes with the file.
      file.defined.insert(line.check);
      text.used.insert(line.check);
      definitions.add(std::move(file));
    }
    const Milliseconds timeout =
        line.timeout.value_or(is_built_in ? settings.timeout : Milliseconds());
    const std::string whole = fmt::format("{}\n{} {}{}", line.check, line.is_shared,
                                          timeout.count(), definitions.hashes_for(text.used));
    // A sourced file that has disappeared does not count as a change of the line.
    fingerprints.push_back({.text = text.hash, .whole = sourced ? stable_hash(whole) : text.hash});
    if (!is_built_in) definitions.add(std::move(text));
  }
  return fingerprints;
}

}  // namespace steward::health
