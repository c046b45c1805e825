#include "torque/submit/resources.h"

#include <array>
#include <set>

#include "base/options.h"
#include "torque/submit/values.h"

namespace steward::torque {
namespace {

using Word = std::string_view;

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
        warnings.push_back(
            fmt::format("Slurm has nothing like {}, so it is ignored", excerpt(piece)));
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

}  // namespace

struct Resources::Reader {
  Word name;
  void (*read)(Resources&, Word name, Word value);

  template <Number Resources::* kField, uint64_t kLeast = 1>
  static void count(Resources& all, Word name, Word value) {
    all.*kField = read_count(name, value, kLeast);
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
  static void feature(Resources& all, Word /*name*/, Word value) { all.feature_ = value; }
};

const Resources::Reader* Resources::find_reader(Word name) {
  using R = Resources;
  static constexpr auto kReaders = std::to_array<Reader>({
      {"nodes", [](R& all, Word, Word value) { all.read_nodes(value); }},
      {"select",
       [](R& all, Word key, Word value) {
         all.forget_layout();
         all.nodes_.count = read_count(key, value);
       }},
      {"procs", Reader::count<&R::tasks_>},
      {"mppwidth", Reader::count<&R::tasks_>},
      {"ppn", Reader::count<&R::tasks_per_node_>},
      {"mppnppn", Reader::count<&R::tasks_per_node_>},
      {"mpiprocs", Reader::count<&R::mpi_tasks_per_node_>},
      {"mppdepth", Reader::count<&R::cpus_per_task_>},
      {"ncpus", Reader::count<&R::cpus_per_node_>},
      {"gpus", Reader::count<&R::gpus_per_node_, 0>},
      {"ngpus", Reader::count<&R::gpus_per_node_, 0>},
      {"naccelerators", Reader::count<&R::accelerators_, 0>},
      {"accelerator",
       [](R& all, Word, Word value) {
         all.wants_accelerator_ = lowercase(value).starts_with('t');
       }},
      {"mppnodes", [](R& all, Word, Word value) { all.hosts_ = value; }},
      {"walltime", Reader::time<3>},
      {"h_rt", Reader::time<2>},
      {"cput", Reader::time<1>},
      {"pcput", Reader::time<0>},
      {"h_vmem", Reader::memory<3>},
      {"mppmem", Reader::memory<2>},
      {"mem", Reader::memory<1>},
      {"pmem", Reader::memory<0>},
      {"file", [](R& all, Word, Word value) { all.temporary_disk_ = read_mebibytes(value); }},
      {"nice", [](R& all, Word key,
                  Word value) { all.nice_ = read_signed(key, value, -1'000'000, 1'000'000); }},
      {"proc", Reader::feature},
      {"feature", Reader::feature},
      {"vmem"},
      {"pvmem"},
  });
  const auto* reader = std::ranges::find(kReaders, name, &Reader::name);
  return reader == kReaders.end() ? nullptr : reader;
}

void Resources::choose(Choice& choice, Choice other) {
  if (other.rank >= choice.rank) std::swap(choice, other);
  if (!other.name.empty() && other.name != choice.name)
    warnings_.push_back(
        fmt::format("{} is ignored, as Slurm takes only {}", other.name, choice.name));
}

void Resources::forget_layout() {
  nodes_ = {};
  for (const auto field :
       {&Resources::tasks_, &Resources::tasks_per_node_, &Resources::mpi_tasks_per_node_,
        &Resources::cpus_per_task_, &Resources::cpus_per_node_}) {
    if (!contains(set_in_this_layer_, field)) (this->*field).reset();
  }
}

void Resources::read_nodes(Word text) {
  forget_layout();
  std::set<Number> tasks_on_each;
  std::set<uint64_t> gpus_on_each;
  uint64_t tasks = 0;
  uint64_t gpus = 0;
  for (const NodeGroup& group : groups_in(text, warnings_)) {
    if (nodes_.count && group.properties != nodes_.properties)
      throw UsageError("Slurm cannot ask for other properties on some nodes: {}", excerpt(text));
    nodes_.properties = group.properties;
    nodes_.count = nodes_.count.value_or(0) + group.count;
    if (!group.host.empty()) nodes_.hosts.emplace_back(group.host);
    tasks += group.count * group.tasks.value_or(1);
    gpus += group.count * group.gpus;
    tasks_on_each.insert(group.tasks);
    gpus_on_each.insert(group.gpus);
  }
  if (!nodes_.count) throw UsageError("nodes= needs a number or a name");
  if (tasks_on_each.size() == 1) nodes_.tasks_on_each = *tasks_on_each.begin();
  if (tasks_on_each.size() > 1) nodes_.tasks = tasks;
  if (gpus_on_each.size() == 1 && gpus > 0) nodes_.gpus_on_each = *gpus_on_each.begin();
  if (gpus_on_each.size() > 1) nodes_.gpus = gpus;
  if (nodes_.tasks || nodes_.gpus)
    warnings_.push_back(
        fmt::format("of {} only the totals are kept; Slurm will spread them", excerpt(text)));
}

Strings Resources::add(Word list) {
  // A colon may part resources too, but times and nodes have colons of their own.
  Strings items;
  for (const std::string& between_commas : split_list(list)) {
    for (bool is_first = true; const Word piece : fields_of(between_commas, ':')) {
      const Word name = name_in(piece);
      const bool is_of_nodes = !is_first && name_in(items.back()) == "nodes" &&
                               (name == "ppn" || name == "gpus" || find_reader(name) == nullptr);
      if (std::exchange(is_first, false) || (has_value(piece) && !is_of_nodes)) {
        items.emplace_back(piece);
      } else {
        items.back().append(":").append(piece);
      }
    }
  }
  for (const std::string& item : items) {
    const Reader* reader = find_reader(lowercase(name_in(item)));
    if (reader == nullptr || reader->read == nullptr) {
      warnings_.push_back(
          fmt::format("Slurm has nothing like the resource {}, so it is ignored", excerpt(item)));
    } else {
      reader->read(*this, reader->name, value_in(item));
    }
  }
  return std::exchange(warnings_, {});
}

void Resources::add_layout(Strings& options) const {
  const auto add = [&](Word option, std::initializer_list<Number> amounts) {
    const auto* amount = std::ranges::find_if(amounts, &Number::has_value);
    if (amount != amounts.end() && **amount != 0)
      options.push_back(fmt::format("{}={}", option, **amount));
  };
  const bool has_threads = mpi_tasks_per_node_ && cpus_per_node_ > mpi_tasks_per_node_;
  add("--nodes", {nodes_.count});
  add("--ntasks", {tasks_, nodes_.tasks});
  add("--ntasks-per-node", {tasks_per_node_, mpi_tasks_per_node_, nodes_.tasks_on_each});
  add("--cpus-per-task",
      {cpus_per_task_, has_threads ? *cpus_per_node_ / *mpi_tasks_per_node_ : 0});
  add("--mincpus", {cpus_per_node_});
  add("--gpus", {nodes_.gpus});
  add("--gpus-per-node", {gpus_per_node_, nodes_.gpus_on_each});
  const uint64_t accelerators = accelerators_.value_or(wants_accelerator_ ? 1 : 0);
  if (accelerators > 0 && !gpus_per_node_ && !nodes_.gpus_on_each && !nodes_.gpus)
    options.push_back(fmt::format("--gres=gpu:{}", accelerators));
}

Strings Resources::options() const {
  Strings options;
  add_layout(options);
  const std::string hosts = hosts_.empty() ? join(nodes_.hosts, ",") : hosts_;
  if (!hosts.empty()) options.push_back("--nodelist=" + hosts);
  Strings features = nodes_.properties;
  if (!feature_.empty()) features.push_back(feature_);
  if (!features.empty()) options.push_back("--constraint=" + join(features, "&"));
  if (!time_.name.empty()) options.push_back(fmt::format("--time={}", time_.amount));
  // To Slurm no memory at all means all of a node's.
  if (memory_.amount != 0)
    options.push_back(
        fmt::format("--mem{}={}M", memory_.name == "pmem" ? "-per-cpu" : "", memory_.amount));
  if (temporary_disk_) options.push_back(fmt::format("--tmp={}M", *temporary_disk_));
  return options;
}

}  // namespace steward::torque
