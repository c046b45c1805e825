#include "node/resctrl/settings.h"

#include "core/base/decimal.h"
#include "core/config/bundle.h"
#include "core/config/section.h"
#include "node/resctrl/schemata_reader.h"
#include "slurm/api/installation.h"

namespace steward::resctrl {
namespace {

constexpr size_t kMaxGroups = 1000;
constexpr size_t kMaxNameLength = 64;

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
  return text;
}

std::optional<uint64_t> parse_percent(std::string_view text) {
  const auto number =
      text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1)) : std::nullopt;
  return number && *number <= 100 ? number : std::nullopt;
}

/// Megabytes a second. Case counts, as Gb/s is another unit.
std::optional<uint64_t> parse_rate(std::string_view text) {
  constexpr int64_t kMost = 1'000'000'000;
  if (!text.ends_with("GB/s") && !text.ends_with("MB/s")) return std::nullopt;
  const int64_t rate =
      parse_decimal(text.substr(0, text.size() - 4), text.ends_with("GB/s") ? 3 : 0).value_or(0);
  return rate > 0 && rate <= kMost ? std::optional(static_cast<uint64_t>(rate)) : std::nullopt;
}

Range read_cache(const Yaml& key) {
  const std::string text = without_spaces(key.text());
  const size_t dash = text.find('-');
  const std::string first = dash == std::string::npos ? "0" : text.substr(0, dash);
  const auto from = parse_percent(first.ends_with('%') ? first : first + '%');
  const auto to = parse_percent(text.substr(dash + 1));
  if (!from || !to || *from >= *to)
    key.fail("'cache' needs a share such as 25%, or a part such as 25-100%, found {}",
             excerpt(key.text()));
  return {*from, *to};
}

Bandwidth read_bandwidth(const Yaml& key, const TextFile& file) {
  Bandwidth bandwidth{place_of(key, file)};
  for (const Yaml& item : key.items()) {
    const std::string text = without_spaces(item.text());
    auto& slot = text.ends_with('%') ? bandwidth.percent : bandwidth.megabytes;
    const auto value = text.ends_with('%') ? parse_percent(text) : parse_rate(text);
    if (slot || value.value_or(0) == 0)
      item.fail("'bandwidth' needs 30%, 60GB/s or one of each, found {}", excerpt(item.text()));
    slot = value;
  }
  if (key.items().empty()) key.fail("'bandwidth' needs 30%, 60GB/s or one of each");
  return bandwidth;
}

Range read_count(const Yaml& key) {
  if (!key) return {};
  const std::string text = without_spaces(key.text());
  const size_t mark = text.find_first_of("-+");
  const auto least = parse_number(text.substr(0, mark));
  std::optional<uint64_t> most = least;
  if (mark != std::string::npos && text.substr(mark) == "+") {
    most = UINT64_MAX;
  } else if (mark != std::string::npos) {
    most = text[mark] == '-' ? parse_number(text.substr(mark + 1)) : std::nullopt;
  }
  if (!least || !most || *least > *most)
    key.fail("'{}' needs a count such as 2, 1-3 or 4+, found {}", key.key(), excerpt(key.text()));
  return {*least, *most};
}

Condition read_condition(const Yaml& when) {
  when.allow_only({"partition", "qos", "account", "gpus", "gpus_per_socket"});
  for (const Yaml& entry : when.entries()) {
    if (entry.items().empty()) entry.fail("'{}' is empty; leave it out to mean any", entry.key());
  }
  return {when["partition"].texts(), when["qos"].texts(), when["account"].texts(),
          read_count(when["gpus"]), read_count(when["gpus_per_socket"])};
}

std::string read_name(const Yaml& key) {
  const std::string name = key.text();
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (name.size() > kMaxNameLength || !std::ranges::all_of(name, is_plain))
    key.fail("a group's name must have at most {} letters, digits, '_' and '-', found {}",
             kMaxNameLength, excerpt(name));
  const Strings reserved{"cpus",     "cpus_list",  "info",     "mba_MBps_event", "mode",
                         "mon_data", "mon_groups", "schemata", "size",           "tasks"};
  if (contains(reserved, name)) key.fail("{} is the name of a file of resctrl", excerpt(name));
  return name;
}

GroupSettings read_own_group(const Yaml& entry, const TextFile& file) {
  entry.allow_only({"name", "when", "cache", "bandwidth", "schemata"});
  GroupSettings group{.place = place_of(entry, file), .name = read_name(entry["name"])};
  if (entry["when"]) group.when = read_condition(entry["when"]);
  if (entry.has("cache")) group.cache = read_cache(entry["cache"]);
  if (entry.has("bandwidth")) group.bandwidth = read_bandwidth(entry["bandwidth"], file);
  if (entry.has("schemata")) group.schemata = read_schemata(entry["schemata"], file, true);
  if (!group.when && !contains(kStandardGroups, group.name))
    entry.fail("no job would get {}: give it a 'when', or one of the names {}", excerpt(group.name),
               join(kStandardGroups, ", "));
  return group;
}

void add_once(std::vector<GroupSettings>& groups, GroupSettings group) {
  if (std::ranges::count(groups, group.name, &GroupSettings::name) > 0)
    throw Error("{}: the group {} is defined twice", group.place, group.name);
  if (groups.size() == kMaxGroups)
    throw Error("{}: this is over the limit of {} groups", group.place, kMaxGroups);
  groups.push_back(std::move(group));
}

void warn_of_other_keys(const Yaml& mapping, const std::vector<std::string_view>& keys,
                        const TextFile& file, Strings& warnings) {
  for (const Yaml& entry : mapping.entries()) {
    if (contains(keys, entry.key())) continue;
    const auto guess = nearest(entry.key(), keys);
    warnings.push_back(fmt::format("{}: the unknown key {} is ignored{}", place_of(entry, file),
                                   excerpt(entry.key()),
                                   guess ? fmt::format("; did you mean '{}'?", *guess) : ""));
  }
}

void read_mount_options(const Yaml& key, const TextFile& file, Settings& settings) {
  Strings words;
  for (const Yaml& item : key.items()) words.push_back(without_spaces(item.text_or("")));
  settings.mount_options = join(words, ",");
  const std::vector<std::string_view> known{"cdp", "cdpl2", "mba_MBps", "debug"};
  for (const std::string_view option : split(settings.mount_options, ",")) {
    if (!contains(known, option))
      settings.warnings.push_back(fmt::format("{}: the mount option {} is not one of {}",
                                              place_of(key, file), excerpt(option),
                                              join(known, ", ")));
  }
}

void read_slurms_file(const TextFile& file, Settings& settings) {
  const Yaml root = Yaml::parse(file);
  warn_of_other_keys(root, {"groups", "mount_options"}, file, settings.warnings);
  read_mount_options(root["mount_options"], file, settings);
  settings.are_options_slurms = true;
  for (const Yaml& entry : root["groups"].items()) {
    warn_of_other_keys(entry, {"name", "schemata"}, file, settings.warnings);
    const size_t which = entry["name"].choice({kStandardGroups.begin(), kStandardGroups.end()});
    add_once(settings.groups, {.place = place_of(entry, file),
                               .name = std::string(kStandardGroups[which]),
                               .is_from_slurms_file = true,
                               .schemata = read_schemata(entry["schemata"], file, false)});
  }
  for (const std::string_view name : kStandardGroups) {
    if (std::ranges::count(settings.groups, name, &GroupSettings::name) == 0)
      root["groups"].fail("'groups' lacks {}", name);
  }
}

void read_section(const Yaml& section, const TextFile& file, Settings& settings) {
  settings.monitors = section["monitor"].flag_or(true);
  if (section["mount_options"]) {
    read_mount_options(section["mount_options"], file, settings);
    settings.are_options_slurms = false;
  }
  if (const Yaml peak = section["peak_bandwidth"]) {
    settings.peak_megabytes = parse_rate(without_spaces(peak.text()));
    if (!settings.peak_megabytes)
      peak.fail("'peak_bandwidth' needs a rate such as 300GB/s, found {}", excerpt(peak.text()));
  }
  std::vector<GroupSettings> own;
  for (const Yaml& entry : section["groups"].items()) add_once(own, read_own_group(entry, file));
  for (GroupSettings& group : own) {
    std::erase_if(settings.groups, [&](const auto& each) { return each.name == group.name; });
    settings.groups.push_back(std::move(group));
  }
}

}  // namespace

const Section kResctrlSection("resctrl",
                              {"file", "groups", "mount_options", "peak_bandwidth", "monitor"},
                              [](ConfigFiles& files) { Settings::read(files); });

std::string default_file_for(const std::string& config) {
  std::string beside = path_beside(config, "resctrl.yaml");
  if (config != unpacked_config_path()) return beside;
  return find_own_file(slurm::slurm_conf_path(), "resctrl.yaml").value_or(beside);
}

Settings Settings::read(ConfigFiles& files, const std::string& file) {
  const Yaml section = kResctrlSection.read(files);
  const std::string configured =
      section["file"] ? files.resolve(section["file"].text()) : default_file_for(files.main_path());
  Settings settings{.file = file.empty() ? configured : file,
                    .is_given = section.entries().size() > (section.has("file") ? 1U : 0U)};
  // A file that may exist but cannot be reached must not be treated as absent.
  if (const int error = FileStamp::of(settings.file).error;
      error != 0 && (error != ENOENT || !file.empty()))
    throw SystemError(error, "cannot open", settings.file);
  if (const std::string* bytes = files.bytes_if_any(settings.file, ConfigFiles::kLargestFile)) {
    read_slurms_file(files.decode(settings.file, *bytes), settings);
    settings.is_given = true;
  } else if (section["file"]) {
    settings.warnings.push_back(fmt::format("there is no {} on this machine", settings.file));
  }
  const std::string& path = files.main_path();
  read_section(section, files.decode(path, files.contents().at(path)), settings);
  return settings;
}

}  // namespace steward::resctrl
