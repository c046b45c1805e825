#include "commands/torque/node_map.h"

#include <fmt/core.h>

#include <cctype>
#include <cmath>
#include <cstring>
#include <map>
#include <tuple>

#include "core/cli/layout.h"

namespace steward::torque {
namespace {

using cli::Colour;
using cli::fitted;
using cli::FixedColumn;
using Nodes = std::vector<const NodeRecord*>;

constexpr size_t kShortestBar = 4;  // The length of "DOWN".

uint64_t free_memory(const NodeRecord& node) {
  return node.usable_memory - std::min(node.allocated_memory, node.usable_memory);
}

/// A node is full if it has no free CPU or no free memory.
bool is_full(const NodeRecord& node) {
  return node.allocated_cpus >= node.usable_cpus ||
         (node.allocated_cpus > 0 && free_memory(node) == 0);
}

size_t bar_width(const NodeRecord& node) {
  return std::max<size_t>(node.usable_cpus, kShortestBar);
}

std::string rule(size_t columns, size_t cell_width) {
  return join(Strings(columns + 1, "+"), std::string(cell_width + 2, '-')) + '\n';
}

std::string box(const NodeMap& map, const PartitionRecord& partition, Nodes nodes,
                size_t screen_width) {
  std::ranges::sort(nodes, is_before, &NodeRecord::name);
  size_t name_width = 0;
  for (const NodeRecord* node : nodes) name_width = std::max(name_width, node->name.size());
  const std::string kind =
      fmt::format(" - {} {} & {}GB ", nodes[0]->usable_cpus,
                  nodes[0]->cpus_per_core() > 1 ? "threads" : "cores", nodes[0]->memory / 1024);
  const size_t title_width = 3 + partition.name.size() + kind.size();
  size_t cell_width = name_width + 8 + bar_width(*nodes[0]);
  const size_t max_columns =
      std::clamp<size_t>((screen_width - 1) / (cell_width + 3), 1, nodes.size());
  const size_t rows = (nodes.size() + max_columns - 1) / max_columns;
  const size_t columns = (nodes.size() + rows - 1) / rows;
  while (columns * (cell_width + 3) < title_width) ++cell_width;

  std::string text =
      fmt::format("\n+- {}{}{}+\n",
                  map.palette(partition.is_default ? Colour::bold : Colour::plain, partition.name),
                  kind, std::string(columns * (cell_width + 3) - title_width, '-'));
  const auto cell = [&](const NodeRecord& node) {
    const std::string plain =
        fitted(fmt::format("{:{}} {:4}G  {}", node.name, name_width,
                           is_full(node) ? 0 : (free_memory(node) + 512) / 1024,
                           fitted(bar_of(node), {bar_width(node), FixedColumn::Fit::centre})),
               {cell_width});
    if (!map.marked.contains(node.name)) return ' ' + plain;
    return (map.palette.is_on ? " " : "*") + map.palette(Colour::reverse, plain);
  };
  for (size_t row = 0; row < rows; ++row) {
    for (size_t index = row; index < rows * columns; index += rows)
      text += '|' +
              (index < nodes.size() ? cell(*nodes[index]) : std::string(cell_width + 1, ' ')) + ' ';
    text += "|\n";
  }
  return text + rule(columns, cell_width);
}

bool is_name_character(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-' || letter == '_';
}

}  // namespace

std::string bar_of(const NodeRecord& node) {
  if ((node.is_unknown && node.kind == NodeClass::down) || node.usable_cpus == 0) return "UNKN";
  if (node.kind == NodeClass::down || (!node.is_in_service() && node.allocated_cpus == 0))
    return "DOWN";
  if (node.kind == NodeClass::reserved) return "RESV";
  const uint64_t allocated = is_full(node) ? node.usable_cpus : node.allocated_cpus;
  std::string bar(node.usable_cpus - allocated,
                  node.is_in_service() && !node.is_reserved ? '.' : ' ');
  if (!node.load) return bar.append(allocated, '?');
  const uint64_t loaded = std::min<uint64_t>(allocated, std::llround(*node.load));
  return bar.append(allocated - loaded, '_')
      .append(loaded, *node.load > 1.5 * static_cast<double>(allocated) ? '!' : 'O');
}

bool is_before(std::string_view name, std::string_view other) {
  return strverscmp(std::string(name).c_str(), std::string(other).c_str()) < 0;
}

std::string NodeMap::boxes(size_t screen_width) const {
  std::map<std::tuple<std::string_view, uint64_t, uint64_t>, Nodes> kinds;
  for (const NodeRecord& node : inventory.nodes) {
    for (const std::string& partition : node.partitions)
      kinds[{partition, node.usable_cpus, node.memory / 1024}].push_back(&node);
  }
  std::string text;
  for (const auto& [kind, nodes] : kinds) {
    const auto partition =
        std::ranges::find(inventory.partitions, std::get<0>(kind), &PartitionRecord::name);
    if (partition != inventory.partitions.end())
      text += box(*this, *partition, nodes, screen_width);
  }
  return text + '\n';
}

std::string NodeMap::over(std::string_view layout) const {
  std::map<std::string_view, const NodeRecord*> unplaced;
  for (const NodeRecord& node : inventory.nodes) unplaced[node.name] = &node;
  std::string text;
  while (!layout.empty()) {
    const auto length = std::ranges::find_if_not(layout, is_name_character) - layout.begin();
    const std::string_view word = layout.substr(0, std::max<size_t>(length, 1));
    layout.remove_prefix(word.size());
    text += word;
    const auto found = unplaced.extract(word);
    if (!found) continue;
    const NodeRecord& node = *found.mapped();
    const std::string bar = fitted(bar_of(node), {bar_width(node), FixedColumn::Fit::centre});
    const bool is_marked = marked.contains(node.name);
    text += is_marked && !palette.is_on ? " *" : "  ";
    text += palette(is_marked ? Colour::reverse : Colour::plain, bar);
    // Only spaces are overwritten, so a layout with too little room gets wider but loses no text.
    layout.remove_prefix(std::min({2 + bar.size(), layout.find_first_not_of(' '), layout.size()}));
  }
  return text;
}

}  // namespace steward::torque
