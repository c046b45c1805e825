#include <fcntl.h>

#include <filesystem>

#include "commands/commands.h"
#include "commands/init/proposal.h"
#include "core/base/shell_words.h"
#include "core/os/process.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

namespace fs = std::filesystem;

constexpr const char* kYaml = "steward.yaml";
constexpr const char* kSlurmLines = "slurm.conf.lines";
constexpr const char* kPlugstackLines = "plugstack.conf.lines";
constexpr const char* kPatch = "switch-on.patch";

/// Never follows a link or overwrites a file.
void create(const fs::path& path, std::string_view text) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_EXCL), text, path.native());
}

std::string proposed_lines(const std::vector<Change>& changes) {
  std::string text;
  for (const Change& change : changes) {
    text += fmt::format(
        "# {}. Without it, {}.\n{}\n",
        printable(change.replaces ? "Replaces the setting at " + change.replaces->place()
                                  : "Add to " + change.file),
        change.consequence, change.line);
  }
  return text;
}

std::string diff_of(const std::string& file, const std::string& text, const fs::path& draft) {
  // patch does not follow links.
  const std::string real = fs::weakly_canonical(file);
  const bool exists = file_exists(real);
  create(draft, text);
  Child diff({"diff", "-u", "--label", exists ? real + '\t' : "/dev/null", "--label", real + '\t',
              exists ? real : "/dev/null", draft});
  const std::optional<int> status = diff.wait_until(Clock::now() + std::chrono::minutes(1));
  fs::remove(draft);
  if (status != 1) throw Error("diff failed on {}: {}", file, excerpt(diff.output()));
  return diff.output();
}

void list(std::string_view title, const Strings& items) {
  if (items.empty()) return;
  fmt::print("\n{}\n", title);
  for (const std::string& item : items) fmt::print("  {}\n", printable(item));
}

Strings steps(const SlurmSetup& setup, const Features& features, const fs::path& directory,
              bool has_patch) {
  const std::string yaml = shell_quoted((directory / kYaml).native());
  const bool is_for_nodes = features.health || features.resctrl;
  Strings commands{"steward check --config " + yaml};
  if (!file_exists(setup.conf_file(kYaml))) {
    commands.push_back(
        fmt::format("install -m 644 {} {}", yaml, shell_quoted(setup.conf_file(kYaml))));
  } else {
    commands.push_back(fmt::format("# merge it into {}", setup.conf_file(kYaml)));
  }
  if (is_for_nodes)
    commands.emplace_back("# install steward on every host, and steward-node on the nodes");
  if (has_patch)
    commands.push_back("patch -d / -p1 < " + shell_quoted((directory / kPatch).native()));
  commands.insert(commands.end(),
                  {"# copy the changed files to every host", "systemctl restart slurmctld"});
  if (is_for_nodes) commands.emplace_back("# restart slurmd on the nodes");
  commands.emplace_back("steward doctor");
  return commands;
}

}  // namespace

int init(const std::string& directory) {
  const fs::path output = fs::absolute(directory).lexically_normal();
  for (const char* name : {kYaml, kSlurmLines, kPlugstackLines, kPatch}) {
    if (fs::exists(fs::symlink_status(output / name)))
      throw Error("{} already exists; name another directory", (output / name).native());
  }
  const std::string slurm_conf = slurm::slurm_conf_in_use();
  if (!file_exists(slurm_conf))
    throw Error("there is no {}; set SLURM_CONF to the path of your slurm.conf", slurm_conf);
  const auto setup = SlurmSetup::read(slurm_conf);
  const auto proposal = Proposal::make(setup);
  const auto changes = changes_for(setup, proposal.features, InstallPaths::here());

  make_directory(output);
  std::string patch;
  for (const auto& [file, text] : apply(setup, changes))
    patch += diff_of(file, text, output / kPatch);
  std::vector<Change> for_slurm;
  std::vector<Change> for_plugstack;
  for (const Change& change : changes)
    (change.file == setup.plugstack.path ? for_plugstack : for_slurm).push_back(change);
  Strings written;
  for (const auto& [name, text] :
       {std::pair(kYaml, proposal.yaml), std::pair(kSlurmLines, proposed_lines(for_slurm)),
        std::pair(kPlugstackLines, proposed_lines(for_plugstack)), std::pair(kPatch, patch)}) {
    if (text.empty()) continue;
    create(output / name, text);
    written.push_back(output / name);
  }

  fmt::print("Read {}, and changed nothing.\n", printable(setup.conf.path));
  list("Used in the proposal", proposal.adopted);
  list("Not used in the proposal", proposal.unused);
  list("Wrote", written);
  list("Review these files, and then run as root:",
       steps(setup, proposal.features, output, !patch.empty()));
  if (!patch.empty())
    list("To back out:", {"patch -d / -p1 -R < " + shell_quoted((output / kPatch).native()),
                          "# copy and restart as above"});
  return 0;
}

}  // namespace steward::commands
