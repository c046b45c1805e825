#include "core/model/node_report.h"

namespace steward {
namespace {

/// The times in a report are rounded.
constexpr double kRounding = 0.01;

}  // namespace

void GpuUse::operator+=(const GpuUse& more) {
  if (model.empty()) model = more.model;
  is_shared = is_shared || more.is_shared;
  busy += more.busy;
  sm += more.sm;
  tensor += more.tensor;
  peak = std::max(peak, more.peak);
  memory = std::max(memory, more.memory);
  memory_size = std::max(memory_size, more.memory_size);
  if (more.joules) joules = joules.value_or(0) + *more.joules;
  if (!is_shared) return;
  // These are known only for the time in which the job was alone, which may be a moment.
  sm = tensor = {};
  joules.reset();
}

bool reaches(const IdleSpans& spans, double time) {
  return !spans.empty() && time <= spans.back().to + kRounding;
}

void add_idle_time(IdleSpans& spans, Span time) {
  constexpr size_t kMostSpans = 6;
  if (reaches(spans, time.from)) {
    spans.back().to = std::max(spans.back().to, time.to);
    return;
  }
  if (spans.size() >= kMostSpans) spans.erase(std::ranges::min_element(spans, {}, &Span::seconds));
  spans.push_back(time);
}

}  // namespace steward
