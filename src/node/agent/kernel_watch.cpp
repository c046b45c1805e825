#include "node/agent/kernel_watch.h"

#include <fcntl.h>

#include "node/health/node_state.h"

namespace steward::agent {
namespace {

/// The message without its number.
std::string details_of(const health::Xid& xid) {
  const std::string& text = xid.message.text;
  const size_t comma = text.find(',');
  return xid.gpu.empty() || comma == std::string::npos ? text
                                                       : "GPU " + xid.gpu + text.substr(comma);
}

}  // namespace

KernelWatch::KernelWatch(const std::string& node)
    : node_(node),
      events_(node),
      log_(open_file(health::kernel_log_path(), O_RDONLY)),
      position_path_(fmt::format("{}/xid-position-{}", health::NodeState::directory(), node)),
      position_(parse_number(health::NodeState::load(position_path_)).value_or(0)) {}

KernelWatch::News KernelWatch::read() {
  News news = News::none;
  bool changes_summary = !has_summary_;
  for (const health::KernelMessage& message : health::read_new_messages(log_)) {
    const std::optional<health::Xid> xid = health::Xid::in(message);
    if (xid) add_event(*xid);
    const bool is_fault = (xid && xid->fault > FaultClass::application) ||
                          machine_check_in(message) == health::MachineCheck::uncorrected;
    const bool is_from_driver = message.text.starts_with("NVRM: ");
    changes_summary =
        changes_summary || is_from_driver || message.text.starts_with(health::kResetMessage);
    news = std::max({news, is_from_driver ? News::from_gpu_driver : News::other,
                     is_fault ? News::fault : News::none});
  }
  if (changes_summary) summary_.update();
  has_summary_ = true;
  return news;
}

/// One fault can be logged ten thousand times.
void KernelWatch::add_event(const health::Xid& xid) {
  constexpr uint64_t kBurstMicroseconds = 180'000'000;
  const uint64_t time = xid.message.microseconds;
  const auto [latest, is_first] = latest_events_.try_emplace({xid.gpu, xid.number}, time);
  if (!is_first && time - latest->second < kBurstMicroseconds) return;
  latest->second = time;
  if (time <= position_) return;
  events_.add({node_, xid.message.time(), NodeEvent::Kind::xid,
               fmt::format("Xid {}: {}", xid.number, details_of(xid)), xid.fault});
  health::NodeState::save(position_path_, std::to_string(time));
}

}  // namespace steward::agent
