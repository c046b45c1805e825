#include "node/agent/agent.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>

#include "node/agent/stale_notes.h"
#include "node/health/node_state.h"
#include "node/usage/protocol.h"

namespace steward::agent {
namespace {

using health::NodeState;

Fd lock_node(const std::string& path, const std::string& node) {
  std::filesystem::create_directories(directory_of(path));
  Fd file = open_file(path, O_RDWR | O_CREAT, 0600);
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0)
    throw Error("another steward-agent is running for node {}", node);
  return file;
}

Fd listen_for_steps(const sockaddr_un& address) {
  const std::string path = address.sun_path;
  Fd listener(checked(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                      "cannot make a socket"));
  unlink(path.c_str());
  checked(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
          "cannot make", path);
  checked(chmod(path.c_str(), 0600), "cannot protect", path);
  checked(listen(listener.get(), SOMAXCONN), "cannot listen on", path);
  return listener;
}

}  // namespace

Agent::Agent(Options options)
    : node_(std::move(options.node)),
      lock_(lock_node(path_of(".lock"), node_)),
      sampler_(node_, options.settings.interval, {NodeState::directory(), node_},
               {options.cgroup_mount_point, node_}, system_time()),
      gpus_(node_),
      spool_(fmt::format("{}/usage-spool-{}", NodeState::persistent_directory(), node_)),
      // Agents that start together must not report together.
      samples_until_batch_(static_cast<int>(std::random_device()() % AgentBatch::kSamples)),
      reporter_(node_, spool_, std::move(options.send)) {
  try {
    if (const std::string text = NodeState::load(path_of(".jobs")); !text.empty())
      sampler_.restore(text);
  } catch (const Error& error) {
    log::error("{} is damaged, so its jobs have a gap: {}", path_of(".jobs"), error.what());
  }
  try {
    if (options.settings.listen) exporter_.emplace(*options.settings.listen);
  } catch (const Error& error) {
    log::error("usage.listen: {}", error.what());
  }
  listener_ = listen_for_steps(usage::agent_address(NodeState::directory(), node_));
  // Once in ten minutes by default.
  sweeper_.emplace("stale-notes", [this, mount_point = options.cgroup_mount_point,
                                   period = 10 * AgentBatch::kSamples * options.settings.interval] {
    try {
      remove_stale_notes(node_, {NodeState::directory(), node_}, {mount_point, node_}, period);
    } catch (const Error& error) {
      log::error("cannot ask the controller whether a job has ended: {}", error.what());
    }
    return period;
  });
}

Agent::~Agent() { unlink(path_of("").c_str()); }

std::string Agent::path_of(std::string_view suffix) const {
  return usage::agent_path(NodeState::directory(), node_).append(suffix);
}

void Agent::answer_request() {
  const Fd step(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  pollfd message{.fd = step.get(), .events = POLLIN};
  std::array<char, 128> text{};
  if (step.get() < 0 || poll(&message, 1, 100) <= 0 ||
      recv(step.get(), text.data(), text.size() - 1, 0) <= 0)
    return;
  const std::vector<std::string_view> words = fields_of(text.data(), ' ');
  if (words.size() < 5) return;
  const auto number = [&](size_t index) { return parse_number(words[index]).value_or(0); };
  if (sampler_.sample_one(static_cast<uint32_t>(number(0)),
                          {std::string(words[1]), {number(2), number(3), number(4)}}))
    gpus_.request();
}

void Agent::sample() {
  for (const usage::GpuRound& round : gpus_.take()) sampler_.add(round);
  sampler_.sample_all();
  sampler_.has_gpu_jobs() ? gpus_.request() : gpus_.release();
  spool_finished();
  if (exporter_) exporter_->publish(jobstats_series(sampler_.meters()));
  if (--samples_until_batch_ > 0) return;
  samples_until_batch_ = AgentBatch::kSamples;
  const auto [state, running] = sampler_.save();
  NodeState::save(path_of(".jobs"), state);
  reporter_.send_running(running);
}

void Agent::spool_finished() {
  for (const NodeReport& report : sampler_.take_finished()) {
    try {
      spool_.add(report);
      spool_error_.clear();
      reporter_.send_spool();
    } catch (const Error& error) {
      spool_error_.report(
          fmt::format("the end of job {} is lost: {}", report.job_id, error.what()));
    }
  }
}

void Agent::save() {
  sample();
  NodeState::save(path_of(".jobs"), sampler_.save().first);
}

}  // namespace steward::agent
