// Parses the `-l` lists. resource_options.cpp turns the result into options for Slurm.
#include "commands/torque/submit/resources.h"

#include <array>
#include <map>
#include <set>

#include "commands/torque/submit/values.h"
#include "core/cli/options.h"

namespace steward::torque {
namespace {

using Word = std::string_view;

constexpr int kRankOfMem = 3;

Word name_in(Word item) { return trim(item.substr(0, item.find('='))); }
Word value_in(Word item) {
  const size_t equals = item.find('=');
  return equals == Word::npos ? Word() : trim(item.substr(equals + 1));
}
bool has_value(Word item) { return item.find('=') != Word::npos; }

/// One of the parts between pluses in `nodes=`.
struct NodeGroup {
  uint64_t count = 1;
  Word host;
  Number tasks;
  uint64_t gpus = 0;
  Strings properties;

  static NodeGroup read(Word text, Strings& warnings) {
    constexpr std::array<Word, 5> kGpuModes{"exclusive_process", "exclusive_thread", "shared",
                                            "default", "reseterr"};
    NodeGroup group;
    for (bool is_first = true; const Word piece : split(text, ":")) {
      const bool is_head = std::exchange(is_first, false) && !has_value(piece);
      if (is_head && piece.find_first_not_of("0123456789-.") == Word::npos) {
        group.count = read_count("nodes", piece);
      } else if (is_head) {
        group.host = piece;
      } else if (piece.starts_with("ppn=")) {
        group.tasks = read_count("ppn", value_in(piece));
      } else if (piece.starts_with("gpus=")) {
        group.gpus = read_count("gpus", value_in(piece), 0);
      } else if (piece.starts_with("mics=") || (group.gpus > 0 && contains(kGpuModes, piece))) {
        warnings.push_back(unsupported(excerpt(piece)));
      } else {
        group.properties.emplace_back(piece);
      }
    }
    std::ranges::sort(group.properties);
    return group;
  }
};

/// A host that is named twice is one node.
std::vector<NodeGroup> groups_in(Word text, Strings& warnings) {
  std::vector<NodeGroup> groups;
  for (const Word part : split(text, "+")) {
    NodeGroup group = NodeGroup::read(part, warnings);
    const auto same = std::ranges::find(groups, group.host, &NodeGroup::host);
    if (group.host.empty() || same == groups.end()) {
      groups.push_back(std::move(group));
    } else {
      same->tasks = same->tasks.value_or(1) + group.tasks.value_or(1);
      same->gpus += group.gpus;
    }
  }
  return groups;
}

/// Slurm's `ib&fat` for all nodes, or `[ib*2&fat*1]` for a number of nodes with each feature.
std::string constraint_for(const std::vector<NodeGroup>& groups) {
  std::map<Strings, uint64_t> counts;
  for (const NodeGroup& group : groups) counts[group.properties] += group.count;
  if (counts.size() == 1) return join(groups[0].properties, "&");
  counts.erase(Strings());
  Strings parts;
  for (const auto& [properties, count] : counts) {
    const std::string all = join(properties, "&");
    parts.push_back(fmt::format("{}*{}", properties.size() > 1 ? '(' + all + ')' : all, count));
  }
  return parts.size() == 1 ? parts[0] : '[' + join(parts, "&") + ']';
}

/// Whether `piece`, which follows a colon, is part of the value of `item`.
bool continues(Word item, Word piece, bool is_known_resource) {
  constexpr std::array<Word, 7> kJobWideResources{"walltime", "cput",  "pcput", "h_rt",
                                                  "place",    "nodes", "select"};
  const std::string owner = lowercase(name_in(item));
  const Word name = name_in(piece);
  if (!has_value(piece)) return true;
  if (owner == "select") return !contains(kJobWideResources, name);
  if (owner == "place") return name == "group";
  return owner == "nodes" && (name == "ppn" || name == "gpus" || !is_known_resource);
}

}  // namespace

struct Resources::Reader {
  Word name;
  void (*read)(Resources&, Word name, Word value);

  template <Number Resources::* kField, uint64_t kMin = 1>
  static void count(Resources& all, Word name, Word value) {
    all.*kField = read_count(name, value, kMin);
    all.set_in_this_layer_.push_back(kField);
  }
  template <int kRank>
  static void time(Resources& all, Word name, Word value) {
    all.choose(all.time_, {std::string(name), read_minutes(value), kRank});
  }
  template <int kRank>
  static void memory(Resources& all, Word name, Word value) {
    all.choose(all.memory_, {std::string(name), read_mebibytes(value), all.layer_ * 10 + kRank});
  }
  template <std::string Resources::* kField>
  static void text(Resources& all, Word name, Word value) {
    if (value.empty()) throw UsageError("{} needs a value", name);
    all.*kField = value;
  }
  static void disk(Resources& all, Word name, Word value) {
    all.temporary_disk_ = read_mebibytes(value);
    all.is_disk_for_all_nodes_ = name == "jobfs";
  }
  /// A Moab resource. Its other values let jobs share a node, which is Slurm's default.
  static void access_policy(Resources& all, Word /*name*/, Word value) {
    const std::string policy = lowercase(value);
    if (policy == "singlejob" || policy == "singletask") all.exclusive_option_ = "--exclusive";
    if (policy == "singleuser") all.exclusive_option_ = "--exclusive=user";
  }
};

const Resources::Reader* Resources::find_reader(Word name) {
  using R = Resources;
  static constexpr auto kReaders = std::to_array<Reader>({
      {"nodes", [](R& all, Word, Word value) { all.read_nodes(value); }},
      {"select", [](R& all, Word, Word value) { all.read_select(value); }},
      {"place",
       [](R& all, Word, Word value) { all.placement_ = Placement::read(value, all.warnings_); }},
      {"naccesspolicy", Reader::access_policy},
      {"procs", Reader::count<&R::tasks_>},
      {"mppwidth", Reader::count<&R::tasks_>},
      {"ppn", Reader::count<&R::tasks_per_node_>},
      {"tpn", Reader::count<&R::tasks_per_node_>},
      {"mppnppn", Reader::count<&R::tasks_per_node_>},
      {"mpiprocs", Reader::count<&R::mpi_tasks_per_node_>},
      {"mppdepth", Reader::count<&R::cpus_per_task_>},
      {"ncpus", Reader::count<&R::cpus_per_node_>},
      {"ompthreads", Reader::count<&R::threads_>},
      {"gpu_type", Reader::text<&R::gpu_type_>},
      {"gpu_model", Reader::text<&R::gpu_type_>},
      {"gpus", Reader::count<&R::gpus_per_node_, 0>},
      {"ngpus", Reader::count<&R::gpus_per_node_, 0>},
      {"naccelerators", Reader::count<&R::accelerators_, 0>},
      {"accelerator",
       [](R& all, Word, Word value) {
         all.wants_accelerator_ = lowercase(value).starts_with('t');
       }},
      {"mppnodes", Reader::text<&R::hosts_>},
      {"host", Reader::text<&R::hosts_>},
      {"hostlist", [](R& all, Word, Word value) { all.hosts_ = join(split(value, "+"), ","); }},
      {"wd", [](R&, Word, Word) {}},  // A job starts in this directory anyway.
      {"qos", Reader::text<&R::qos_>},
      {"advres", Reader::text<&R::reservation_>},
      {"walltime", Reader::time<3>},
      {"max_walltime", Reader::time<3>},
      {"min_walltime", [](R& all, Word, Word value) { all.min_minutes_ = read_minutes(value); }},
      {"h_rt", Reader::time<2>},
      {"cput", Reader::time<1>},
      {"pcput", Reader::time<0>},
      {"h_vmem", Reader::memory<5>},
      {"mppmem", Reader::memory<4>},
      {"mem", Reader::memory<kRankOfMem>},
      {"pmem", Reader::memory<2>},
      {"vmem", Reader::memory<1>},
      {"pvmem", Reader::memory<0>},
      {"file", Reader::disk},
      {"jobfs", Reader::disk},
      {"scratch", Reader::disk},
      {"scratch_local", Reader::disk},
      {"scratch_ssd", Reader::disk},
      {"nice", [](R& all, Word key,
                  Word value) { all.nice_ = read_signed(key, value, -1'000'000, 1'000'000); }},
      {"proc", Reader::text<&R::feature_>},
      {"feature", Reader::text<&R::feature_>},
  });
  const auto* reader = std::ranges::find(kReaders, name, &Reader::name);
  return reader == kReaders.end() ? nullptr : reader;
}

void Resources::choose(Choice& choice, Choice other) {
  if (other.rank >= choice.rank) std::swap(choice, other);
  if (!other.name.empty() && other.name != choice.name)
    warnings_.push_back(fmt::format("{} is ignored, because it conflicts with {} in Slurm",
                                    other.name, choice.name));
}

void Resources::reset_layout() {
  nodes_ = {};
  chunks_.clear();
  for (const auto field :
       {&Resources::tasks_, &Resources::tasks_per_node_, &Resources::mpi_tasks_per_node_,
        &Resources::cpus_per_task_, &Resources::cpus_per_node_, &Resources::threads_}) {
    if (!contains(set_in_this_layer_, field)) (this->*field).reset();
  }
}

void Resources::read_nodes(Word text) {
  reset_layout();
  const size_t hash = std::min(text.find('#'), text.size());
  const Word suffix = text.substr(hash);
  if (suffix == "#excl") exclusive_option_ = "--exclusive";
  if (suffix == "#excl" || suffix == "#shared") text = text.substr(0, hash);
  std::set<Number> tasks_on_each;
  std::set<uint64_t> gpus_on_each;
  uint64_t tasks = 0;
  uint64_t gpus = 0;
  const std::vector<NodeGroup> groups = groups_in(text, warnings_);
  for (const NodeGroup& group : groups) {
    nodes_.count = nodes_.count.value_or(0) + group.count;
    if (!group.host.empty()) nodes_.hosts.emplace_back(group.host);
    tasks += group.count * group.tasks.value_or(1);
    gpus += group.count * group.gpus;
    tasks_on_each.insert(group.tasks);
    gpus_on_each.insert(group.gpus);
  }
  if (!nodes_.count) throw UsageError("nodes= needs a number or a name");
  if (gpus > 0 && !contains(set_in_this_layer_, &Resources::gpus_per_node_)) gpus_per_node_.reset();
  nodes_.constraint = constraint_for(groups);
  if (tasks_on_each.size() == 1) nodes_.tasks_on_each = *tasks_on_each.begin();
  if (tasks_on_each.size() > 1) nodes_.tasks = tasks;
  if (gpus_on_each.size() == 1 && gpus > 0) nodes_.gpus_on_each = *gpus_on_each.begin();
  if (gpus_on_each.size() > 1) nodes_.gpus = gpus;
  if (nodes_.tasks || nodes_.gpus)
    warnings_.push_back(fmt::format(
        "only the totals of {} are kept; Slurm distributes them over the nodes", excerpt(text)));
}

void Resources::read_select(Word text) {
  reset_layout();
  chunks_ = Chunk::read_all(text);
  const uint64_t memory = std::ranges::max(chunks_, {}, &Chunk::memory).memory.value_or(0);
  if (memory != 0) choose(memory_, {"mem", memory, layer_ * 10 + kRankOfMem, true});
  for (const Chunk& chunk : chunks_) {
    if (chunk.gpus) gpus_per_node_.reset();
    if (!chunk.host.empty()) nodes_.hosts.push_back(chunk.host);
    if (chunk.other_resources != chunks_[0].other_resources)
      warnings_.push_back(
          fmt::format("in Slurm, {} applies to all chunks",
                      excerpt(join(chunk.other_resources.empty() ? chunks_[0].other_resources
                                                                 : chunk.other_resources,
                                   ":"))));
    for (const std::string& item : chunk.other_resources) read_item(item);
  }
}

void Resources::read_item(Word item) {
  if (const Reader* reader = find_reader(lowercase(name_in(item)))) {
    reader->read(*this, reader->name, value_in(item));
  } else {
    warnings_.push_back(unsupported("the resource " + excerpt(item)));
  }
}

Strings Resources::add(Word list) {
  // A colon may separate resources too, but times, nodes and chunks have colons of their own.
  Strings items;
  for (const std::string& between_commas : split_list(list)) {
    for (bool is_first = true; const Word piece : fields_of(between_commas, ':')) {
      if (std::exchange(is_first, false) ||
          !continues(items.back(), piece, find_reader(name_in(piece)) != nullptr)) {
        items.emplace_back(piece);
      } else {
        items.back().append(":").append(piece);
      }
    }
  }
  for (const std::string& item : items) read_item(item);
  return std::exchange(warnings_, {});
}

}  // namespace steward::torque
