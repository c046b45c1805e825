#include "policy/workbench/description.h"

#include "slurm/client/cluster_queries.h"

namespace steward::workbench {
namespace {

constexpr uint64_t kMostOfAnything = 100'000'000;
constexpr uint32_t kFirstId = 61001;

// The keys of a partition that scripts read, under the names that they know.
constexpr std::string_view kScriptLists = "allow_accounts allow_qos deny_accounts deny_qos qos";
constexpr std::string_view kScriptNumbers = "max_cpus_per_node min_nodes priority_tier";
constexpr std::string_view kScriptSizes =
    "def_mem_per_cpu def_mem_per_node max_mem_per_cpu max_mem_per_node";

uint64_t number_or(const Yaml& value, uint64_t least, uint64_t fallback) {
  return value ? value.number(least, kMostOfAnything) : fallback;
}

/// The name is written into a slurm.conf.
std::string plain_name(const Yaml& name) {
  std::string text = name.text();
  if (text.size() > 40 || lowercase(text).find_first_not_of(
                              "abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos)
    name.fail("this name may have at most 40 letters, digits, '_' and '-'");
  return text;
}

void add_nodes(const Yaml& nodes, Partition& partition) {
  nodes.allow_only({"count", "cpus", "memory", "gpus"});
  if (!nodes["cpus"] || !nodes["memory"])
    nodes.fail("nodes need 'cpus' and 'memory', as in {{count: 10, cpus: 64, memory: 256G}}");
  const uint64_t count = number_or(nodes["count"], 1, 1);
  const NodeShape shape{nodes["cpus"].number(1, UINT16_MAX), nodes["memory"].size_or(0) >> 20,
                        number_or(nodes["gpus"], 0, 0)};
  if (!contains(partition.shapes, shape)) partition.shapes.push_back(shape);
  partition.total_nodes += count;
  partition.total_cpus += count * shape.cpus;
}

void add_script_fields(const Yaml& settings, ScriptFields& fields) {
  for (const Yaml& entry : settings.entries()) {
    const std::string& key = entry.key();
    if (contains(split(kScriptLists, " "), key)) fields[key] = join(entry.texts(), ",");
    if (contains(split(kScriptNumbers, " "), key))
      fields[key] = static_cast<double>(entry.number(0, kMostOfAnything));
    if (contains(split(kScriptSizes, " "), key)) {
      // Slurm keeps the per-CPU and the per-node value in one field.
      fields[key.substr(0, key.rfind('_')) + "_node"] = {};
      fields[key] = static_cast<double>(entry.size_or(0) >> 20);
    }
  }
}

Partition describe_partition(const Yaml& settings) {
  const std::string keys = fmt::format(
      "nodes default default_time max_time max_nodes exclusive drained alternate allow_groups "
      "{} {} {}",
      kScriptLists, kScriptNumbers, kScriptSizes);
  settings.allow_only(split(keys, " "));
  Partition partition{
      .name = settings.key(),
      .is_default = settings["default"].flag_or(false),
      .takes_jobs = !settings["drained"].flag_or(false),
      .exclusive = settings["exclusive"].flag_or(false),
      .is_public = !settings["allow_groups"],
      .allowed_groups = settings["allow_groups"].texts(),
      .alternate = settings["alternate"].text_or(""),
      .default_time = settings["default_time"] ? read_minutes(settings["default_time"]) : Number(),
      .max_time = settings["max_time"] ? read_minutes(settings["max_time"]) : kUnlimited,
      .max_nodes = number_or(settings["max_nodes"], 1, kUnlimited),
  };
  for (const Yaml& nodes : settings["nodes"].items()) add_nodes(nodes, partition);
  partition.for_scripts = slurm::as_scripts_see(partition);
  add_script_fields(settings, partition.for_scripts);
  const auto mebibytes = [&](const char* key) { return settings[key].size_or(0) >> 20; };
  partition.allocation = {
      .allocates_memory = settings["def_mem_per_cpu"] || settings["def_mem_per_node"],
      .def_mem_per_cpu = mebibytes("def_mem_per_cpu"),
      .def_mem_per_node = mebibytes("def_mem_per_node"),
      .max_mem_per_cpu = mebibytes("max_mem_per_cpu"),
      .min_nodes = number_or(settings["min_nodes"], 0, 0)};
  return partition;
}

/// Throws if a name is not a partition of the cluster.
Strings partitions_named(const Yaml& names, const Cluster& cluster) {
  std::vector<std::string_view> known;
  known.reserve(cluster.partitions.size());
  for (const Partition& partition : cluster.partitions) known.push_back(partition.name);
  for (const Yaml& name : names.items()) name.choice(known);
  return names.texts();
}

uint64_t seconds_of(const Yaml& duration, Milliseconds fallback) {
  return static_cast<uint64_t>(duration.duration_or(fallback).count() / 1000);
}

void add_associations(const Yaml& settings, uint32_t uid, Accounting& accounting) {
  const Strings qos = settings["qos"].texts_or({"normal"});
  if (settings["qos"] && !settings["accounts"])
    settings["qos"].fail("a QOS comes with an account, so this user needs 'accounts' too");
  for (const std::string& account : settings["accounts"].texts()) {
    accounting.default_accounts.try_emplace(uid, lowercase(account));
    accounting.associations.push_back({.uid = uid,
                                       .account = lowercase(account),
                                       .default_qos = settings["qos"] && !qos.empty() ? qos[0] : "",
                                       .qos = qos});
    for (const std::string& name : qos) accounting.qos_priorities.try_emplace(name, 0);
  }
}

Person make_person(const std::string& name, uint32_t uid, Strings groups) {
  return {uid, uid, "/home/" + name,
          std::make_shared<policy::User>(policy::User{name, std::move(groups)})};
}

}  // namespace

uint64_t read_minutes(const Yaml& value) {
  const std::string word = lowercase(value.text());
  if (word == "unlimited" || word == "infinite") return kUnlimited;
  return value.job_minutes();
}

std::string describe_cluster_name(const Yaml& name) {
  return name ? lowercase(plain_name(name)) : "cluster";
}

std::string describe_gres_types(const Yaml& names) {
  Strings types{"gpu", "mps", "shard"};
  for (const Yaml& name : names.items()) {
    if (!contains(types, name.text())) types.push_back(plain_name(name));
  }
  return join(types, ",");
}

Cluster describe_partitions(const Yaml& partitions) {
  if (partitions.entries().empty())
    partitions.fail("a cluster needs 'partitions', as in 'partitions: {{cpu: {{default: true}}}}'");
  Cluster cluster;
  for (const Yaml& settings : partitions.entries()) {
    const bool has_default = cluster.default_partition() != nullptr;
    if (cluster.partitions.emplace_back(describe_partition(settings)).is_default && has_default)
      settings["default"].fail("{} is the default already", cluster.default_partition()->name);
  }
  for (const Yaml& settings : partitions.entries())
    partitions_named(settings["alternate"], cluster);
  return cluster;
}

std::vector<Reservation> describe_reservations(const Yaml& reservations, const Cluster& cluster) {
  std::vector<Reservation> all;
  for (const Yaml& settings : reservations.entries()) {
    settings.allow_only({"starts_in", "duration", "partition", "closes"});
    partitions_named(settings["partition"], cluster);
    const uint64_t start = seconds_of(settings["starts_in"], {});
    all.push_back({
        .name = settings.key(),
        .partition = settings["partition"].text_or(""),
        .start = start,
        .end = start + seconds_of(settings["duration"], std::chrono::days(1)),
        .closes = partitions_named(settings["closes"], cluster),
    });
  }
  return all;
}

std::map<std::string, uint32_t> describe_qos(const Yaml& priorities) {
  std::map<std::string, uint32_t> all;
  for (const Yaml& priority : priorities.entries())
    all[priority.key()] = static_cast<uint32_t>(priority.number(0, UINT32_MAX));
  return all;
}

AccountTree describe_accounts(const Yaml& parents) {
  AccountTree tree;
  for (const Yaml& parent : parents.entries()) {
    const std::string account = lowercase(parent.key());
    const std::string above = lowercase(parent.text_or("root"));
    if (contains(tree.lineage_of(above), account))
      parent.fail("{} would be below itself", excerpt(account));
    tree.parents[account] = above;
    if (above != "root") tree.parents.try_emplace(above, "root");
  }
  return tree;
}

UnixTime read_request_time(std::string_view text) {
  const auto time = parse_date_and_time(text);
  if (!time) throw Error("{} is not a date, such as 2027-01-31 or 2027-01-31 17:30", excerpt(text));
  return *time;
}

std::vector<Person> describe_users(const Yaml& users, Accounting& accounting) {
  std::vector<Person> people;
  std::set<uint32_t> uids;
  for (const Yaml& settings : users.entries()) {
    settings.allow_only({"uid", "groups", "accounts", "qos", "operator"});
    const std::string& name = settings.key();
    auto uid = static_cast<uint32_t>(name == "root" ? 0 : kFirstId + people.size());
    if (settings["uid"]) uid = static_cast<uint32_t>(settings["uid"].number(0, UINT32_MAX - 2));
    if (!uids.insert(uid).second) settings.fail("another user has the uid {} already", uid);
    if (settings["operator"].flag_or(uid == 0)) accounting.operators.insert(uid);
    add_associations(settings, uid, accounting);
    people.push_back(make_person(name, uid, settings["groups"].texts_or({name})));
  }
  if (people.empty()) people.push_back(make_person("user", kFirstId, {"user"}));
  return people;
}

}  // namespace steward::workbench
