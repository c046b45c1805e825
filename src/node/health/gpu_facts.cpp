#include "node/health/gpu_facts.h"

#include <unistd.h>

#include "core/base/json_row.h"
#include "node/health/node_state.h"

namespace steward {

template <>
constexpr auto kColumns<health::GpuFacts> = [] {
  using health::GpuFacts;
  return std::tuple(&GpuFacts::uncorrected_errors, &GpuFacts::memory_repair, &GpuFacts::model,
                    &GpuFacts::has_mig, &GpuFacts::recovery_action, &GpuFacts::is_slow,
                    &GpuFacts::slow_minutes, &GpuFacts::pcie_width, &GpuFacts::widest_pcie,
                    &GpuFacts::active_nvlinks, &GpuFacts::nvlink_recoveries,
                    &GpuFacts::nvlink_crc_errors, &GpuFacts::fabric, &GpuFacts::processes);
}();

}  // namespace steward

namespace steward::health {

GpuSnapshot::GpuSnapshot(const std::string& node)
    : path_(fmt::format("{}/gpus-{}", NodeState::directory(), node)) {}

std::optional<Gpus> GpuSnapshot::read() const {
  constexpr double kOldest = 1.5 * kInterval.count();
  try {
    auto [written, gpus] = from_row<std::pair<double, Gpus>>(NodeState::load(path_));
    if (std::abs(steady_seconds(Clock::now()) - written) > kOldest) return std::nullopt;
    return std::move(gpus);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void GpuSnapshot::write(const Gpus& gpus) const {
  NodeState::save(path_, row_of(std::pair(steady_seconds(Clock::now()), gpus)));
}

void GpuSnapshot::remove() const { unlink(path_.c_str()); }

void GpuSnapshot::request() const { NodeState::save(path_ + ".wanted", ""); }

bool GpuSnapshot::is_requested() const { return file_exists(path_ + ".wanted"); }

}  // namespace steward::health
