#include "policy/rules/tpu_sizes.h"

#include "core/model/arithmetic.h"

namespace steward::policy {
namespace {

constexpr uint64_t kChipsPerVm = 4;
constexpr uint64_t kCoresPerChip = 2;
constexpr uint64_t kMostVms = 65536;
/// The file is machine-written, and holds the cluster's start-up scripts too.
constexpr size_t kLargestConfig = size_t{16} << 20;

/// Later generations count and pack their chips otherwise, so their size is never guessed.
void require_known_family(const Yaml& where, std::string_view family) {
  const std::string name = lowercase(family);
  if (name != "v2" && name != "v3" && name != "v4") {
    where.fail(
        "the size of a {} TPU is not known; give the partition's VMs per TPU under the tpu "
        "rule's 'sizes'",
        excerpt(family));
  }
}

uint64_t vms_for_chips(const Yaml& where, uint64_t chips) {
  if (chips > kMostVms * kChipsPerVm)
    where.fail("'{}' is over the limit of {} VMs in a TPU", where.key(), kMostVms);
  if (chips > kChipsPerVm && chips % kChipsPerVm != 0) {
    where.fail("'{}' has {} chips, which do not fill VMs of {}", where.key(), chips, kChipsPerVm);
  }
  return bins_for(chips, kChipsPerVm);
}

uint64_t vms_of_topology(const Yaml& topology) {
  const std::string text = lowercase(topology.text());
  const std::vector<std::string_view> sides = split(text, "x");
  uint64_t chips = 1;
  for (const std::string_view side : sides) chips = times(chips, parse_number(side).value_or(0));
  if (chips == 0 || sides.size() < 2 || sides.size() > 3 || join(sides, "x") != text) {
    topology.fail("'{}' needs a topology such as 4x4 or 2x2x4, found {}", topology.key(),
                  excerpt(text));
  }
  return vms_for_chips(topology, chips);
}

uint64_t vms_of_node_type(const Yaml& node_type) {
  const std::string text = node_type.text();
  const size_t dash = std::min(text.rfind('-'), text.size());
  require_known_family(node_type, text.substr(0, dash));
  const uint64_t cores = dash < text.size() ? parse_number(text.substr(dash + 1)).value_or(0) : 0;
  if (cores == 0 || cores % kCoresPerChip != 0) {
    node_type.fail("'{}' needs a type such as v3-32, found {}", node_type.key(), excerpt(text));
  }
  return vms_for_chips(node_type, cores / kCoresPerChip);
}

bool is_used(const Yaml& value) { return !value.text_or("").empty(); }

uint64_t vms_of_nodeset(const Yaml& nodeset) {
  const Yaml accelerator = nodeset["accelerator_config"];
  if (is_used(accelerator["topology"])) {
    if (const Yaml version = accelerator["version"]; is_used(version))
      require_known_family(version, version.text());
    return vms_of_topology(accelerator["topology"]);
  }
  if (!is_used(nodeset["node_type"])) {
    nodeset.fail("TPU nodeset '{}' has neither 'node_type' nor 'accelerator_config.topology'",
                 printable(nodeset.key()));
  }
  return vms_of_node_type(nodeset["node_type"]);
}

uint64_t vms_of_size(const Yaml& size) {
  const std::string text = lowercase(size.text());
  if (text.starts_with('v')) return vms_of_node_type(size);
  return text.find('x') == std::string::npos ? size.number(1, kMostVms) : vms_of_topology(size);
}

void add_from_config(const Yaml& config, TpuSizes& sizes) {
  // An empty or unrelated file would otherwise switch the rule off silently.
  if (!config.has("partitions"))
    config.fail("there is no 'partitions' here; is this slurm-gcp's config.yaml?");
  const Yaml nodesets = config["nodeset_tpu"];
  for (const Yaml& partition : config["partitions"].entries()) {
    if (sizes.contains(partition.key())) continue;
    for (const Yaml& name : partition["partition_nodeset_tpu"].items()) {
      if (!nodesets.has(name.text()))
        name.fail("nodeset '{}' is not defined under 'nodeset_tpu'", printable(name.text()));
      sizes[partition.key()].insert(vms_of_nodeset(nodesets[name.text()]));
    }
  }
}

}  // namespace

TpuSizes read_tpu_sizes(const Yaml& settings, ConfigFiles& files) {
  TpuSizes sizes;
  for (const Yaml& size : settings["sizes"].entries()) sizes[size.key()] = {vms_of_size(size)};
  if (settings["file"] || !settings["sizes"]) {
    const std::string usual = environment_or("SLURM_CONFIG_YAML", "/slurm/scripts/config.yaml");
    add_from_config(Yaml::parse(files.read(settings["file"], usual, kLargestConfig)), sizes);
  }
  return sizes;
}

}  // namespace steward::policy
