#include "commands/torque/submit/chunks.h"

#include "commands/torque/submit/values.h"
#include "core/cli/options.h"
#include "core/model/arithmetic.h"

namespace steward::torque {
namespace {

using Word = std::string_view;
using Chunks = std::vector<Chunk>;

uint64_t ranks_of(const Chunk& chunk) { return chunk.ranks.value_or(1); }
uint64_t cpus_of(const Chunk& chunk) {
  return std::max(chunk.cpus.value_or(ranks_of(chunk) * chunk.threads.value_or(1)),
                  ranks_of(chunk));
}
uint64_t gpus_of(const Chunk& chunk) { return chunk.gpus.value_or(0); }
uint64_t memory_of(const Chunk& chunk) { return chunk.memory.value_or(0); }
uint64_t memory_per_cpu_of(const Chunk& chunk) {
  return (memory_of(chunk) + cpus_of(chunk) - 1) / cpus_of(chunk);
}

using Measure = uint64_t (*)(const Chunk&);

uint64_t total(const Chunks& chunks, Measure measure) {
  uint64_t sum = 0;
  for (const Chunk& chunk : chunks) sum = plus(sum, times(chunk.count, measure(chunk)));
  return sum;
}
uint64_t most(const Chunks& chunks, Measure measure) {
  return measure(*std::ranges::max_element(chunks, {}, measure));
}
uint64_t least(const Chunks& chunks, Measure measure) {
  return measure(*std::ranges::min_element(chunks, {}, measure));
}
uint64_t count_of(const Chunks& chunks) {
  return total(chunks, [](const Chunk&) { return uint64_t{1}; });
}

/// The amount per rank. Nullopt unless that is the same whole number in every chunk.
Number for_each_rank(const Chunks& chunks, Measure measure) {
  const uint64_t amount = measure(chunks[0]) / ranks_of(chunks[0]);
  const bool is_even = std::ranges::all_of(
      chunks, [&](const Chunk& chunk) { return measure(chunk) == amount * ranks_of(chunk); });
  return is_even ? Number(amount) : std::nullopt;
}

Layout on_a_node_each(const Chunks& chunks) {
  Layout layout{.nodes = count_of(chunks), .memory_per_node = most(chunks, memory_of)};
  const auto are_equal = [&](Measure measure) {
    return least(chunks, measure) == most(chunks, measure);
  };
  (are_equal(gpus_of) ? layout.gpus_per_node : layout.gpus) =
      are_equal(gpus_of) ? gpus_of(chunks[0]) : total(chunks, gpus_of);
  const Chunk& first = chunks[0];
  if (first.cpus || !are_equal(cpus_of)) layout.cpus_per_node = least(chunks, cpus_of);
  layout.keeps_only_totals = !are_equal(cpus_of) || !are_equal(ranks_of) || !are_equal(gpus_of);
  if (!are_equal(cpus_of) || !are_equal(ranks_of)) {
    layout.cpus_per_task = for_each_rank(chunks, cpus_of);
    layout.tasks = total(chunks, layout.cpus_per_task ? ranks_of : cpus_of);
    return layout;
  }
  layout.tasks_per_node = first.ranks;
  if (first.ranks || first.threads) layout.cpus_per_task = cpus_of(first) / ranks_of(first);
  return layout;
}

Layout on_one_node(const Chunks& chunks) {
  Layout layout{.nodes = 1,
                .cpus_per_task = for_each_rank(chunks, cpus_of),
                .cpus_per_node = total(chunks, cpus_of),
                .gpus_per_node = total(chunks, gpus_of),
                .memory_per_node = total(chunks, memory_of)};
  layout.tasks_per_node = total(chunks, ranks_of);
  return layout;
}

/// Nullopt if these chunks cannot be expressed as tasks.
std::optional<Layout> on_any_nodes(const Chunks& chunks) {
  const Number cpus_per_rank = for_each_rank(chunks, cpus_of);
  const Number gpus_per_rank = for_each_rank(chunks, gpus_of);
  const uint64_t memory_per_cpu = most(chunks, memory_per_cpu_of);
  const bool has_named_host =
      std::ranges::any_of(chunks, [](const Chunk& chunk) { return !chunk.host.empty(); });
  // Every CPU gets the memory that the most demanding one needs.
  const bool wastes_memory =
      times(memory_per_cpu, total(chunks, cpus_of)) / 2 > total(chunks, memory_of);
  const bool needs_whole_chunks =
      !cpus_per_rank && (most(chunks, ranks_of) > 1 || most(chunks, gpus_of) > 0);
  if (has_named_host || wastes_memory || needs_whole_chunks || !gpus_per_rank) return std::nullopt;
  // Without --nodes, Slurm uses as few nodes as possible. With a range it would use as many as
  // possible.
  return Layout{.tasks = total(chunks, cpus_per_rank ? ranks_of : cpus_of),
                .cpus_per_task = cpus_per_rank,
                .cpus_per_node = most(chunks, cpus_of),
                .gpus_per_task = gpus_per_rank,
                .memory_per_cpu = memory_per_cpu,
                .keeps_only_totals = !cpus_per_rank};
}

void read_resource(Word item, Chunk& chunk) {
  const size_t equals = item.find('=');
  if (equals == Word::npos)
    throw UsageError("in select, {} must be a resource with a value, such as ncpus=4",
                     excerpt(item));
  const std::string name = lowercase(trim(item.substr(0, equals)));
  const Word value = trim(item.substr(equals + 1));
  if (name == "ncpus") {
    chunk.cpus = read_count(name, value);
  } else if (name == "mpiprocs") {
    chunk.ranks = std::max<uint64_t>(read_count(name, value, 0), 1);
  } else if (name == "ompthreads") {
    chunk.threads = read_count(name, value);
  } else if (name == "ngpus" || name == "gpus") {
    chunk.gpus = read_count(name, value, 0);
  } else if (name == "mem") {
    chunk.memory = read_mebibytes(value);
  } else if (name == "host" || name == "vnode") {
    chunk.host = value;
  } else if (name == "select" || name == "nodes") {
    throw UsageError("{} cannot be a resource of a chunk; write chunks as in select=2:ncpus=4+1",
                     excerpt(item));
  } else {
    chunk.other_resources.emplace_back(item);
  }
}

}  // namespace

Chunks Chunk::read_all(Word text) {
  Chunks chunks;
  for (const Word part : fields_of(text, '+')) {
    Chunk& chunk = chunks.emplace_back();
    for (bool is_first = true; const Word item : fields_of(part, ':')) {
      if (std::exchange(is_first, false) && item.find('=') == Word::npos) {
        chunk.count = read_count("select", item);
      } else {
        read_resource(item, chunk);
      }
    }
  }
  return chunks;
}

Placement Placement::read(Word text, Strings& warnings) {
  Placement placement;
  for (const Word piece : fields_of(text, ':')) {
    const std::string word = lowercase(piece);
    if (word == "pack") {
      placement.arrangement = Arrangement::pack;
    } else if (word == "scatter" || word == "vscatter") {
      placement.arrangement = Arrangement::scatter;
    } else if (word == "excl" || word == "exclhost") {
      placement.is_exclusive = true;
    } else if (word.starts_with("group=")) {
      warnings.push_back(unsupported(excerpt(piece)));
    } else if (word != "free" && word != "shared") {
      throw UsageError(
          "place takes free, pack, scatter, vscatter, shared, excl or exclhost, not {}",
          excerpt(piece));
    }
  }
  return placement;
}

Layout Layout::of(const Chunks& chunks, Placement::Arrangement arrangement) {
  using enum Placement::Arrangement;
  if (count_of(chunks) == 1 || arrangement == scatter) return on_a_node_each(chunks);
  if (arrangement == pack) return on_one_node(chunks);
  return on_any_nodes(chunks).value_or(on_a_node_each(chunks));
}

}  // namespace steward::torque
