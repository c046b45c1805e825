#include "commands/torque/submit/submission.h"

#include <array>
#include <cctype>
#include <filesystem>

#include "commands/torque/submit/values.h"
#include "core/base/shell_words.h"
#include "core/config/config_files.h"

namespace steward::torque {
namespace {

constexpr auto kOptions = std::to_array<Option>({
    {"-l", "LIST", "Resources: nodes=2:ppn=8:gpus=1,walltime=1:00:00,mem=4gb"},
    {"-q", "QUEUE", "The partition"},
    {"-A", "ACCOUNT", "The account to charge"},
    {"-N", "NAME", "The job's name [the script's name]"},
    {"-o", "PATH", "File or directory for the job's standard output"},
    {"-e", "PATH", "File or directory for its standard error [same as the output]"},
    {"-j", "oe|eo|n", "Write both streams to -o, both to -e, or keep them separate"},
    {"-d -w -wd", "DIRECTORY", "The job's working directory [the current directory]"},
    {"-t -J", "TASKS", "An array: 1-100, or 1-100%10 for ten at once"},
    {"-a", "TIME", "Do not start before [[[[CC]YY]MM]DD]hhmm[.SS]"},
    {"-h", "", "Hold the job until qrls releases it"},
    {"-n", "", "Do not share the nodes with other jobs"},
    {"-f", "", "Keep the job running if one of its nodes fails"},
    {"-p", "NUMBER", "Priority, from -1024 to 1023; a value above 0 needs privileges"},
    {"-r", "y|n", "Whether the job may be rerun"},
    {"-m", "LETTERS", "Send mail when the job aborts (a), begins (b) or ends (e), or never (n)"},
    {"-M", "ADDRESSES", "Where to send the mail"},
    {"-v", "LIST", "Variables to add to the job's environment: A=1,B='x,y'"},
    {"-V", "", "Export the current environment, even if that is not the site's default"},
    {"-W", "LIST", "depend=afterok:123, block=true, umask=022, group_list=ACCOUNT"},
    {"-S", "SHELL", "The shell for a script with no #! line [/bin/sh]"},
    {"-F", "WORDS", "Arguments for the script"},
    {"-I", "", "Start an interactive shell on a node instead of a script"},
    {"-X", "", "Forward X11"},
    {"-b", "y|n", "The operands are a command, not a script"},
    {"-P", "KEY", "Slurm's wckey"},
    {"-pe", "shm N", "CPUs for each task"},
    {"-C", "PREFIX", "The prefix of directives [#PBS]"},
    {"-z", "", "Do not print the job id"},
    {"--sbatchline", "", "Print the call to Slurm, and submit nothing"},
    {"-cwd"},
    {"-k", "STREAMS"},
    {"-c", "CHECKPOINTS"},
    {"-u", "USERS"},
    {"-K", "SECONDS"},
    {"-R", "STREAMS"},
    {"-T", "SCRIPT"},
});

/// Options whose values are passed to Slurm unchanged.
constexpr auto kRenamed = std::to_array<std::pair<std::string_view, const char*>>({
    {"-A", "--account"},
    {"-N", "--job-name"},
    {"-t", "--array"},
    {"-M", "--mail-user"},
    {"-P", "--wckey"},
});

bool is_variable_name(std::string_view name) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(
             name, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
}

std::string first_before(std::string_view text, std::string_view separators) {
  return std::string(text.substr(0, text.find_first_of(separators)));
}

}  // namespace

std::span<const Option> qsub_options() { return kOptions; }

Submission::Submission(const Arguments& command_line, const Script* script, UnixTime now)
    : is_interactive(command_line.has("-I")), now_(now) {
  if (script != nullptr) {
    const std::string prefix =
        command_line.last("-C").value_or(environment_or("PBS_DPREFIX", "#PBS"));
    for (const Script::Directive& directive : script->directives(prefix, warnings))
      apply_directive(directive);
  }
  place_.clear();
  resources_.start_overriding();
  for (const Arguments::Given& option : command_line.options) apply(option);

  if (const Strings& operands = command_line.operands;
      script != nullptr && operands.size() > 1 &&
      std::ranges::find(kOptions, operands[1], &Option::spellings) != kOptions.end())
    warn(fmt::format("{} comes after the script, and so is passed on to it", operands[1]));
  for (const std::string& remark : resources_.remarks()) warn(remark);
  if (const Number threads = resources_.openmp_threads()) {
    variables.emplace("OMP_NUM_THREADS", std::to_string(*threads));
    options_.emplace("--export", "ALL");
  }
  if (group_) options_.emplace("--account", *group_);
  if (resources_.nice()) options_.emplace("--nice", std::to_string(*resources_.nice()));
  if (is_interactive && options_.contains("--array"))
    throw UsageError("an array cannot be interactive");
  if (shell && script != nullptr && !is_interactive && !script->interpreter().empty() &&
      !script->interpreter().ends_with(name_in(*shell)))
    warn(fmt::format("-S is ignored, because the script begins with #!{}", script->interpreter()));
}

void Submission::apply_directive(const Script::Directive& directive) {
  place_ = directive.place + ": ";
  try {
    const auto line = Arguments::parse(directive.words, kOptions, Arguments::Order::any);
    if (!line.operands.empty())
      throw Error("{} is not an option or the value of an option", excerpt(line.operands[0]));
    if (line.has("--sbatchline") || line.has("-b") || (line.has("-I") && !is_interactive))
      warn("-I, -b and --sbatchline work only on the command line");
    for (const Arguments::Given& option : line.options) apply(option);
  } catch (const Error& error) {
    throw Error("{}{}", place_, error.what());
  }
}

bool Submission::apply_to_job(std::string_view name, const std::string& value) {
  const auto* renamed =
      std::ranges::find(kRenamed, name, [](const auto& each) { return each.first; });
  if (renamed != kRenamed.end()) {
    options_[renamed->second] = value;
  } else if (name == "-q") {
    options_["--partition"] = first_before(value, "@");
    if (value.starts_with('@')) options_.erase("--partition");  // The server's default queue.
  } else if (name == "-d") {
    options_["--chdir"] = expanded_path(value, false);
  } else if (name == "-a") {
    options_["--begin"] = begin_text(value, now_);
  } else if (name == "-p") {
    options_["--nice"] = std::to_string(-read_signed(name, value, -1024, 1023));
  } else if (name == "-m") {
    options_["--mail-type"] = mail_types(value);
  } else if (name == "-pe") {
    if (!value.starts_with("shm ") && !value.starts_with("smp "))
      throw UsageError("-pe takes shm and a number, not {}", excerpt(value));
    options_["--cpus-per-task"] = std::to_string(read_count(name, value.substr(4)));
  } else if (name == "-V") {
    options_["--export"] = "ALL";
  } else if (name == "-h" || name == "-X") {
    options_[name == "-h" ? "--hold" : "--x11"] = "";
  } else if (name == "-n" || name == "-f") {
    options_[name == "-n" ? "--exclusive" : "--no-kill"] = "";
  } else if (name == "-r") {
    may_requeue_ = read_yes_or_no(name, value);
  } else {
    return false;
  }
  return true;
}

void Submission::apply(const Arguments::Given& option) {
  const auto& [name, value] = option;
  if (apply_to_job(name, value)) return;
  if (name == "-l") {
    for (const std::string& warning : resources_.add(value)) warn(warning);
  } else if (name == "-j") {
    if (value != "oe" && value != "eo" && value != "n")
      throw UsageError("-j takes oe, eo or n, not {}", excerpt(value));
    joining_ = value;
  } else if (name == "-u" || name == "-K" || name == "-R" || name == "-T" ||
             (name == "-c" && value != "n")) {
    warn(unsupported(fmt::format("{} {}", name, excerpt(value))));
  }
  if (name == "-o") output_ = value;
  if (name == "-e") errors_ = value;
  if (name == "-v") apply_variables(value);
  if (name == "-W") apply_attributes(value);
  if (name == "-S") shell = first_before(value, "@,");
  if (name == "-F") script_arguments = split_words(value);
  if (name == "-z") is_silent = true;
}

void Submission::apply_variables(std::string_view list) {
  options_["--export"] = "ALL";
  for (const std::string& item : split_list(list)) {
    const std::string name = first_before(item, "=");
    if (!is_variable_name(name))
      throw UsageError(
          "{} is not a variable name; quote a value that has commas, as in -v \"A='x,y'\"",
          excerpt(name));
    if (name.size() < item.size()) {
      variables[name] = item.substr(name.size() + 1);
    } else if (std::getenv(name.c_str()) == nullptr) {
      warn(fmt::format("the variable {} is not set", name));
    }
  }
}

void Submission::apply_attributes(std::string_view list) {
  // A list of dependencies or groups has commas of its own.
  Strings items;
  for (const std::string& piece : split_list(list)) {
    if (items.empty() || piece.find('=') != std::string::npos) {
      items.push_back(piece);
    } else {
      items.back() += ',' + piece;
    }
  }
  for (const std::string& item : items) {
    const std::string name = first_before(item, "=");
    apply_attribute(lowercase(name), item.substr(std::min(name.size() + 1, item.size())));
  }
}

void Submission::apply_attribute(const std::string& name, const std::string& value) {
  if (name == "depend") {
    options_["--dependency"] = dependency_text(value);
  } else if (name == "block") {
    blocks = read_yes_or_no("block", value);
  } else if (name == "x") {
    apply_extension(value);
  } else if (name == "group_list") {
    group_ = first_before(value, "@,");
  } else if (name == "umask") {
    if (value.empty() || value.size() > 4 ||
        value.find_first_not_of("01234567") != std::string::npos)
      throw UsageError("umask takes an octal number such as 022, not {}", excerpt(value));
    variables["SLURM_UMASK"] = value;
  } else {
    warn(unsupported("-W " + excerpt(name)));
  }
}

/// Moab's `-W x=QOS:high;FLAGS:ADVRES:course` means the same as `-l qos=high,advres=course`.
void Submission::apply_extension(std::string_view text) {
  for (std::string_view item : split(text, ";")) {
    if (lowercase(item).starts_with("flags:advres")) item.remove_prefix(item.find(':') + 1);
    std::string resource(item);
    if (const size_t end = resource.find_first_of(":="); end != std::string::npos)
      resource[end] = '=';
    for (const std::string& warning : resources_.add(resource)) warn(warning);
  }
}

std::string Submission::queues() const {
  return options_.contains("--partition") ? options_.at("--partition") : "";
}

void Submission::add_streams(Strings& options) const {
  const auto add = [&](std::string_view option, const Text& path, char stream) {
    std::string pattern = output_pattern(path.value_or(""), stream, options_.contains("--array"));
    // Torque resolves a relative path from the submit directory, and Slurm from the job's
    // directory.
    if (options_.contains("--chdir")) pattern = std::filesystem::absolute(pattern);
    options.push_back(fmt::format("{}={}", option, pattern));
  };
  if (joining_ == "eo" && errors_) {
    add("--output", errors_, 'e');
    return;
  }
  if (output_) add("--output", output_, 'o');
  if (joining_ == "n" || (errors_ && !joining_)) add("--error", errors_, 'e');
}

Strings Submission::options() const {
  Strings options = resources_.options();
  for (const auto& [name, value] : options_) {
    if (name == (is_interactive ? "--export" : "--x11")) continue;
    constexpr std::array<std::string_view, 4> kFlags{"--hold", "--x11", "--exclusive", "--no-kill"};
    options.push_back(contains(kFlags, name) ? name : fmt::format("{}={}", name, value));
  }
  if (is_interactive) return options;
  if (may_requeue_) options.emplace_back(*may_requeue_ ? "--requeue" : "--no-requeue");
  add_streams(options);
  return options;
}

}  // namespace steward::torque
