#include "commands/init/slurm_changes.h"

#include "core/config/config_files.h"
#include "core/os/host.h"
#include "slurm/api/directories.h"

namespace steward::commands {
namespace {

class ChangePlanner {
 public:
  ChangePlanner(const SlurmSetup& setup, const Features& features, const InstallPaths& installed)
      : setup_(setup), conf_(setup.conf), features_(features), installed_(installed) {
    if (features.policy && !setup.loads_engine_from_lua()) plan_policy();
    if (features.resctrl) plan_resctrl();
    if (features.health || features.node || features.resctrl) plan_nodes();
    if (features.billing) plan_billing();
    if (needs_plugin_directory_) plan_plugin_directory();
  }

  std::vector<Change> changes;

 private:
  enum Need : uint8_t { recommended, essential };

  void set(std::string_view key, std::string_view value, Need need, std::string consequence) {
    const bool has_spaces = value.find_first_of(" \t") != std::string::npos;
    const slurm::ConfSetting* old = conf_.find(key);
    changes.push_back({conf_.path, fmt::format("{0}={1}{2}{1}", key, has_spaces ? "\"" : "", value),
                       std::nullopt, std::move(consequence), need == essential});
    if (old == nullptr) return;
    changes.back().file = old->file;
    changes.back().replaces = *old;
  }

  void add_to(std::string_view key, const Strings& words, Need need, std::string consequence) {
    Strings list = conf_.list(key);
    list.insert(list.end(), words.begin(), words.end());
    set(key, join(list, ","), need, std::move(consequence));
  }

  /// An unwanted plugin is removed with or without its prefix, such as `task/`.
  Strings plugins_except(std::string_view key, const Strings& unwanted) const {
    Strings list = conf_.list(key);
    std::erase_if(list, [&](const std::string& each) { return contains(unwanted, name_in(each)); });
    return list;
  }

  void plan_policy() {
    needs_plugin_directory_ |= setup_.is_controller && setup_.find_plugin(kSubmitPlugin).empty();
    const Strings now = conf_.list("JobSubmitPlugins");
    Strings list =
        plugins_except("JobSubmitPlugins", {"steward", features_.stock_lua ? "lua" : ""});
    list.emplace_back("steward");
    const std::string value = join(list, ",");
    if (!setup_.has_submit_plugin("steward")) {
      set("JobSubmitPlugins", value, essential, "the policy is not enforced");
    } else if (list.size() < now.size()) {
      set("JobSubmitPlugins", value, recommended, "the site's Lua runs twice for each job");
    } else if (name_in(now.back()) != "steward") {
      set("JobSubmitPlugins", value, recommended,
          "a later plugin can change a job after the policy has checked it");
    }
  }

  void plan_resctrl() {
    if (!setup_.has_task_plugin("resctrl")) return;
    Strings list = plugins_except("TaskPlugin", {"resctrl", "steward", "none"});
    list.emplace_back("task/steward");
    set("TaskPlugin", join(list, ","), essential, "Slurm and Steward both manage resctrl");
    needs_plugin_directory_ |= setup_.find_plugin(kTaskPlugin).empty();
  }

  void plan_nodes() {
    const bool has_plugin = setup_.plugstack.find(kNodePlugin) != nullptr;
    const bool needs_plugin = features_.node || features_.resctrl;
    if (!has_plugin) {
      // Omit the path if Slurm searches that directory, because its name differs between
      // architectures.
      const bool is_found = contains(setup_.plugin_directories(), installed_.plugins);
      changes.push_back(
          {setup_.plugstack.path,
           fmt::format("required {}{}", is_found ? "" : installed_.plugins + '/', kNodePlugin),
           std::nullopt,
           needs_plugin ? "the 'node' and 'resctrl' sections have no effect on jobs"
                        : "nodes are not checked before and after each job",
           needs_plugin});
    }
    plan_prolog();
    if (!setup_.runs_steward_health()) plan_health_program(has_plugin);
    if (conf_.value("HealthCheckInterval", "0") == "0" &&
        (setup_.runs_steward_health() || may_replace_health_program()))
      set("HealthCheckInterval", "300", recommended,
          "HealthCheckProgram does not run periodically");
  }

  void plan_prolog() {
    const auto has = [&](std::string_view flag) { return conf_.lists("PrologFlags", flag); };
    // In Slurm, each of the other flags implies Alloc.
    const bool allocates = std::ranges::any_of(
        split("Alloc Contain DeferBatch ForceRequeueOnFail NoHold RunInJob X11", " "), has);
    Strings flags;
    if (!allocates) flags.emplace_back("Alloc");
    if (features_.health && !has("DeferBatch")) flags.emplace_back("DeferBatch");
    if (!allocates && features_.resctrl) {
      add_to("PrologFlags", flags, essential, "a node may receive the GPU list of another node");
    } else if (!flags.empty()) {
      add_to("PrologFlags", flags, recommended, "a job starts before all of its nodes are ready");
    }
    if (!conf_.lists("SchedulerParameters", "nohold_on_prolog_fail"))
      add_to("SchedulerParameters", {"nohold_on_prolog_fail"}, recommended,
             "a job that Slurm requeues from an unhealthy node is held");
    // The timeout would also apply to the site's scripts, and only the site knows how long they
    // take.
    const auto is_set = [&](std::string_view key) { return conf_.find(key) != nullptr; };
    if (std::ranges::none_of(
            split("PrologEpilogTimeout PrologTimeout Prolog Epilog PrologSlurmctld EpilogSlurmctld",
                  " "),
            is_set))
      set("PrologEpilogTimeout", "300", recommended, "a prolog that hangs blocks its job forever");
  }

  /// A site's own program may do more than health checks, so it is never replaced.
  bool may_replace_health_program() const {
    return conf_.find("HealthCheckProgram") == nullptr || (setup_.runs_nhc() && features_.health);
  }

  void plan_health_program(bool has_plugin) {
    if (!may_replace_health_program()) return;
    set("HealthCheckProgram", installed_.programs + "/steward-health",
        features_.health && !has_plugin && !setup_.runs_nhc() ? essential : recommended,
        "nodes that Steward drains are never resumed, and leftover scratch is never removed");
  }

  void plan_billing() {
    if (!setup_.has_accounting())
      set("AccountingStorageType", "accounting_storage/slurmdbd", essential,
          "there are no job records to bill, because billing needs slurmdbd");
    const bool counts_gpus =
        std::ranges::any_of(conf_.list("AccountingStorageTRES"),
                            [](const std::string& tres) { return lowercase(tres) == "gres/gpu"; });
    if (conf_.lists("GresTypes", "gpu") && !counts_gpus)
      add_to("AccountingStorageTRES", {"gres/gpu"}, recommended,
             "Slurm does not record the GPUs of jobs, so GPU hours are unknown");
    // Every other word of this key implies associations.
    const Strings enforced = conf_.list("AccountingStorageEnforce");
    const bool checks_accounts = std::ranges::any_of(enforced, [](const std::string& word) {
      return contains(split("associations limits qos safe wckeys all 1 2", " "), lowercase(word));
    });
    if (features_.budget && !checks_accounts)
      set("AccountingStorageEnforce", join(with_associations(enforced), ","), essential,
          "users can name any account, and so bypass the budget rule");
  }

  static Strings with_associations(Strings words) {
    std::erase_if(words, [](const std::string& word) { return word == "0" || word == "none"; });
    words.emplace_back("associations");
    return words;
  }

  void plan_plugin_directory() {
    Strings directories = setup_.plugin_directories();
    if (contains(directories, installed_.plugins)) return;
    directories.insert(directories.begin(), installed_.plugins);
    set("PluginDir", join(directories, ":"), essential, "Slurm cannot find Steward's plugins");
  }

  const SlurmSetup& setup_;
  const slurm::SlurmConf& conf_;
  const Features& features_;
  const InstallPaths& installed_;
  bool needs_plugin_directory_ = false;
};

}  // namespace

std::string Change::instruction() const {
  return replaces ? fmt::format("replace the setting at {} with {}", replaces->place(), line)
                  : fmt::format("add this line to {}: {}", file, line);
}

InstallPaths InstallPaths::here() {
  return {directory_of(own_program_path()), slurm::own_plugin_directory()};
}

std::vector<Change> changes_for(const SlurmSetup& setup, const Features& features,
                                const InstallPaths& installed) {
  return ChangePlanner(setup, features, installed).changes;
}

std::map<std::string, std::string> apply(const SlurmSetup& setup,
                                         const std::vector<Change>& changes) {
  // Replace from the end of the file backwards, so that the remaining offsets stay valid.
  std::multimap<size_t, Change, std::greater<>> in_order;
  for (const Change& change : changes)
    in_order.emplace(change.replaces ? change.replaces->begin + 1 : 0, change);
  std::map<std::string, std::string> texts;
  for (const auto& [place, change] : in_order) {
    const auto [entry, is_first] = texts.try_emplace(change.file);
    std::string& text = entry->second;
    if (is_first && setup.conf.contents.contains(change.file)) {
      text = setup.conf.contents.at(change.file);
    } else if (is_first && file_exists(change.file)) {
      text = read_file(change.file, ConfigFiles::kLargestFile);
    }
    if (const std::optional<slurm::ConfSetting>& old = change.replaces) {
      text.replace(old->begin, old->end - old->begin, change.line);
      continue;
    }
    const std::string_view ending = text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
    if (!text.empty() && !text.ends_with('\n')) text += ending;
    if (trim(text).ends_with('\\'))
      text += ending;  // A final backslash would continue into the new line.
    text.append(change.line).append(ending);
  }
  return texts;
}

}  // namespace steward::commands
