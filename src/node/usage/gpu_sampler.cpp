#include "node/usage/gpu_sampler.h"

#include "core/base/log.h"
#include "core/os/worker.h"
#include "node/usage/gpu_devices.h"
#include "node/usage/gpu_reader.h"

namespace steward::usage {
namespace {

/// What the sampler's thread keeps between rounds.
class GpuRounds {
 public:
  explicit GpuRounds(std::string node) : node_(std::move(node)) {}

  /// Nullopt if the GPUs cannot be read.
  std::optional<GpuRound> next() {
    try {
      if (!reader_) start();
      GpuRound round{.gpus = reader_->read()};
      const double now = steady_seconds(Clock::now());
      round.time = {std::exchange(last_round_, now).value_or(now), now};
      for (GpuReading& gpu : round.gpus) {
        if (gpu.joules) gpu.watts = *gpu.joules / round.time.seconds();
      }
      round.ids_by_index = ids_for(round.gpus, now);
      error_.clear();
      return round;
    } catch (const Error& error) {
      error_.report(fmt::format("GPUs are not measured: {}", error.what()));
      return std::nullopt;
    }
  }

  void close() {
    reader_.reset();
    last_round_.reset();
  }

 private:
  void start() {
    const nvml::Library library;
    if (!library.is_loaded()) throw Error("{}", dlerror());
    reader_.emplace(library);
  }

  /// Asks Slurm again when MIG instances have changed, and from time to time for a new gres.conf.
  const Strings& ids_for(const std::vector<GpuReading>& gpus, double now) {
    constexpr double kSecondsValid = 3600;
    Strings present;
    for (const GpuReading& gpu : gpus) present.push_back(gpu.uuid);
    if (present != present_ || now > asked_ + kSecondsValid) {
      ids_ = gpu_ids_by_index(node_);
      present_ = std::move(present);
      asked_ = now;
    }
    return ids_;
  }

  std::string node_;
  std::optional<GpuReader> reader_;
  std::optional<double> last_round_;
  Strings present_;
  Strings ids_;
  double asked_ = 0;
  log::RepeatedError error_;
};

}  // namespace

struct GpuSampler::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_requested = false;
  bool is_open = false;
  bool is_released = false;
  bool is_stopped = false;
  std::vector<GpuRound> rounds;

  void run(const std::string& node) {
    // NVML's counters need some time between two samples.
    constexpr Milliseconds kShortestRound(150);
    GpuRounds source(node);
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return is_requested || is_released || is_stopped; });
      if (is_stopped) break;
      const bool reads = std::exchange(is_requested, false);
      is_open = reads;
      is_released = false;
      lock.unlock();
      std::optional<GpuRound> round = reads ? source.next() : std::nullopt;
      if (!reads) source.close();
      lock.lock();
      if (round) rounds.push_back(*std::move(round));
      changed.wait_for(lock, kShortestRound, [&] { return is_stopped; });
    }
    lock.unlock();  // Closing NVML may hang too.
  }
};

GpuSampler::GpuSampler(std::string node) : shared_(std::make_shared<Shared>()) {
  start_detached("gpus", size_t{2} << 20,
                 [shared = shared_, name = std::move(node)] { shared->run(name); });
}

GpuSampler::~GpuSampler() {
  const std::lock_guard lock(shared_->mutex);
  shared_->is_stopped = true;
  shared_->changed.notify_all();
}

void GpuSampler::request() {
  const std::lock_guard lock(shared_->mutex);
  shared_->is_requested = true;
  shared_->changed.notify_all();
}

void GpuSampler::release() {
  const std::lock_guard lock(shared_->mutex);
  shared_->is_released = shared_->is_open;
  if (shared_->is_open) shared_->changed.notify_all();
}

std::vector<GpuRound> GpuSampler::take() {
  const std::lock_guard lock(shared_->mutex);
  return std::exchange(shared_->rounds, {});
}

}  // namespace steward::usage
