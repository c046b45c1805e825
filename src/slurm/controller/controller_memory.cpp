// Slurm's records of partitions, reservations and jobs are private, and differ in every release. So
// we let slurmctld pack its response to a client's RPC, and libslurm unpacks that into public
// structures.
#include "slurm/controller/controller_memory.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <span>

#include "slurm/api/calls.h"
#include "slurm/api/cluster_conversion.h"
#include "slurm/controller/internals.h"

namespace steward::slurm {
namespace {

// Numbers in Slurm's protocol, which never change.
constexpr uint16_t kJobsResponse = 2004;
constexpr uint16_t kPartitionsResponse = 2010;
constexpr uint16_t kReservationsResponse = 2025;
/// A new message has this version, and both sides take it for the newest.
constexpr uint16_t kNewestProtocol = NO_VAL16;
constexpr uid_t kRoot = 0;

const Internals& controller() {
  if (!internals().can_read_cluster)
    throw Error("this Slurm does not show its partitions to a plugin");
  return internals();
}

using Buffer = std::unique_ptr<void, void (*)(void*)>;

/// Calls one of the functions that write an answer, and returns that ready to be read.
template <class Write, class... Arguments>
Buffer answer(Write write, Arguments... arguments) {
#if STEWARD_SLURM_FROM(24, 5)
  struct Head {
    uint32_t magic;
    char* bytes;
    uint32_t size;
    uint32_t position;
  };
  void* buffer = write(arguments..., kNewestProtocol);
  if (buffer != nullptr) static_cast<Head*>(buffer)->position = 0;
#else
  char* bytes = nullptr;
  int size = 0;
  write(&bytes, &size, arguments..., kNewestProtocol);
  void* buffer = controller().create_buf(bytes, static_cast<uint32_t>(size));
#endif
  if (buffer == nullptr) throw Error("slurmctld could not write its answer");
  return {buffer, controller().free_buf};
}

/// slurm_msg_t is private too. In a new one, its type and version are the first two NO_VAL16 in a
/// row; and its body is the one pointer before them that unpacking sets.
template <class Message>
Owned<Message> read_answer(uint16_t type, const Buffer& buffer, void (*free_message)(Message*)) {
  constexpr size_t kWords = 256;  // Several times its size.
  using Halves = std::array<uint16_t, kWords * sizeof(void*) / sizeof(uint16_t)>;
  using Words = std::array<void*, kWords>;
  alignas(std::max_align_t) Halves message{};
  controller().slurm_msg_t_init(message.data());
  const auto unset = std::ranges::search_n(message, 2, uint16_t{NO_VAL16});
  if (unset.empty()) throw Error("this Slurm's messages have an unknown layout");
  unset.front() = type;
  const auto before = std::bit_cast<Words>(message);
  const int result = controller().unpack_msg(message.data(), buffer.get());
  const auto after = std::bit_cast<Words>(message);
  const auto [was, body] = std::ranges::mismatch(before, after);
  if (result != SLURM_SUCCESS || body == after.end() || *was != nullptr)
    throw Error("cannot read slurmctld's answer of type {}", type);
  return {static_cast<Message*>(*body), free_message};
}

/// The beginning of Slurm's record of a NodeName line. Unlike an answer to a client, it has the
/// cloud nodes that 22.05 hides, and its size does not grow with the number of nodes.
struct NodeDefinition {
  static constexpr uint32_t kMagic = 0xc065eded;

  uint16_t boards;
  uint16_t reserved_cores;
  uint16_t cores_per_socket;
  uint32_t cpu_binding;
  const char* reserved_cpus;
  uint16_t cpus;
  const char* features;
  const char* gres;
  uint32_t magic;
  uint64_t reserved_memory;
  void* nodes;
  const char* names;
#if STEWARD_SLURM_FROM(25, 11)
  const char* parameters;
#endif
  uint64_t memory;
#if STEWARD_SLURM_FROM(24, 5)
  uint16_t cores_per_gpu;
#endif
#if STEWARD_SLURM_FROM(26, 5)
  uint32_t suspend_time;
#endif
  uint16_t threads_per_core;
  uint32_t disk;
  uint16_t sockets;

  NodeShape shape() const { return to_shape(cpus, sockets, cores_per_socket, memory, gres); }

  /// `ranges` are pairs of a first and a last node, ended by -1.
  bool has_any(const int32_t* ranges) const {
    if (nodes == nullptr || ranges == nullptr) return false;
    const auto end = static_cast<int32_t>(controller().bit_size(nodes));
    for (; *ranges != -1 && *ranges < end; ranges += 2) {
      if (controller().bit_set_count_range(nodes, ranges[0], std::min(ranges[1] + 1, end)) > 0)
        return true;
    }
    return false;
  }
};

std::vector<const NodeDefinition*> node_definitions() {
  auto all = items_as<NodeDefinition>(*controller().config_list);
  for (const NodeDefinition* each : all) {
    if (each->magic != NodeDefinition::kMagic)
      throw Error("this Slurm's nodes have an unknown layout");
  }
  return all;
}

}  // namespace

Owned<partition_info_msg_t> partitions_in_memory() {
  return read_answer(kPartitionsResponse, answer(controller().pack_all_part, kShowAll, kRoot),
                     free_partitions);
}

Owned<reserve_info_msg_t> reservations_in_memory() {
  return read_answer(kReservationsResponse, answer(controller().show_resv, kRoot),
                     free_reservations);
}

Owned<job_info_msg_t> jobs_in_memory(std::span<const uint32_t> ids, std::optional<uint32_t> owner) {
  const OwnedList list(slurm_list_create(nullptr));
  for (const uint32_t& id : ids) slurm_list_append(list.get(), const_cast<uint32_t*>(&id));
  return read_answer(
      kJobsResponse,
      answer(controller().pack_spec_jobs, list.get(), kShowAll, kRoot, owner.value_or(NO_VAL)),
      free_jobs);
}

/// The record's layout is private. Its id is the number in it by which Slurm finds this record.
uint32_t id_of_record(const void* record) {
  if (!internals().can_read_jobs) throw Error("this Slurm does not show its jobs to a plugin");
  // In every release the id is in the first half of this, and the record is longer than this.
  constexpr size_t kWords = 192;
  static std::atomic<size_t> last_found = 0;
  for (size_t i = 0, first = last_found; i < kWords; ++i) {
    const size_t index = (first + i) % kWords;
    uint32_t id = 0;
    std::memcpy(&id, static_cast<const char*>(record) + index * sizeof id, sizeof id);
    if (internals().find_job_record(id) != record) continue;
    if (index != first) last_found = index;
    return id;
  }
  throw Error("this Slurm's jobs have an unknown layout");
}

std::vector<uint32_t> all_job_ids() {
  if (!internals().can_read_jobs) throw Error("this Slurm does not show its jobs to a plugin");
  std::vector<uint32_t> ids;
  for (const void* record : items_of(*internals().job_list)) ids.push_back(id_of_record(record));
  return ids;
}

std::vector<std::vector<NodeShape>> node_shapes_in_memory(const partition_info_msg_t& partitions) {
  std::vector<std::vector<NodeShape>> shapes(partitions.record_count);
  for (const NodeDefinition* definition : node_definitions()) {
    const NodeShape shape = definition->shape();
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (!contains(shapes[i], shape) &&
          definition->has_any(partitions.partition_array[i].node_inx))
        shapes[i].push_back(shape);
    }
  }
  return shapes;
}

size_t hash_of_node_definitions() {
  size_t hash = 0;
  const auto add = [&](size_t value) { hash = std::rotl(hash ^ value, 23) * 0x9e3779b97f4a7c15; };
  for (const NodeDefinition* each : node_definitions()) {
    for (const uint64_t number :
         std::array<uint64_t, 4>{each->cpus, each->memory, each->sockets, each->cores_per_socket})
      add(number);
    // Features can put a node in a partition, through a NodeSet.
    for (const char* text : {each->names, each->gres, each->features})
      add(text == nullptr ? 0 : std::hash<std::string_view>()(text));
    add(each->nodes == nullptr ? 0 : static_cast<size_t>(slurm_bit_set_count(each->nodes)));
  }
  return hash;
}

}  // namespace steward::slurm
