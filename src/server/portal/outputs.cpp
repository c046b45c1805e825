#include "server/portal/outputs.h"

#include "server/metrics/exposition.h"
#include "server/metrics/ganglia.h"
#include "server/portal/api.h"
#include "server/portal/page_files.h"

namespace steward::portal {
namespace {

using http::Page;

constexpr const char* kJson = "application/json";

template <class Range>
std::string names_in(const Range& items) {
  Strings names;
  for (const auto& item : items) names.emplace_back(item.name);
  return join(names, ", ");
}

}  // namespace

Outputs::Outputs(Storage& storage) : storage_(storage) {
  recorder_.emplace("history", [this] { return record(); });
  sender_.emplace("ganglia", [this] { return send_to_ganglia(); });
}

Outputs::Rendering Outputs::latest() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

std::shared_ptr<History> Outputs::history() const {
  const std::lock_guard lock(mutex_);
  return history_;
}

void Outputs::publish(const std::shared_ptr<const metrics::Snapshot>& snapshot,
                      const metrics::Settings& settings) {
  Rendering next{snapshot, settings.ganglia, unix_time(),
                 std::make_shared<std::string>(
                     metrics::prometheus_text(*snapshot, settings.has_exporter_names)),
                 std::make_shared<std::string>(cluster_json(*snapshot))};
  {
    const std::lock_guard lock(mutex_);
    std::swap(latest_, next);
  }
  recorder_->wake();
  sender_->wake();
}

Milliseconds Outputs::record() {
  const Rendering rendering = latest();
  if (!rendering.snapshot) return Worker::kUntilWoken;
  try {
    if (!history()) {
      const auto opened = std::make_shared<History>(storage_, rendering.snapshot->interval);
      const std::lock_guard lock(mutex_);
      history_ = opened;
    }
    history()->record(*rendering.snapshot, rendering.time);
    history_error_.clear();
  } catch (const std::exception& error) {
    history_error_.report(fmt::format("the graphs will have a gap: {}", error.what()));
  }
  return Worker::kUntilWoken;
}

Milliseconds Outputs::send_to_ganglia() {
  const Rendering rendering = latest();
  for (const Address& address : rendering.ganglia) {
    try {
      metrics::send_to_ganglia(address, *rendering.snapshot);
      ganglia_errors_[address.text()].clear();
    } catch (const Error& error) {
      ganglia_errors_[address.text()].report(fmt::format("Ganglia: {}", error.what()));
    }
  }
  return Worker::kUntilWoken;
}

Page Outputs::curves(const http::PageRequest& request, const metrics::Snapshot& snapshot) {
  const auto graph = std::ranges::find(graphs(), request.parameter("graph", ""), &Graph::name);
  const auto period =
      std::ranges::find(periods(), request.parameter("period", "hour"), &Period::name);
  if (graph == graphs().end()) return Page::text(400, "'graph' is one of " + names_in(graphs()));
  if (period == periods().end())
    return Page::text(400, "'period' is one of " + names_in(periods()));
  const std::shared_ptr<History> kept = history();
  if (!kept) return Page::text(503, "No history is being kept; stewardd's log says why");
  if (!graph_requests_.try_acquire())
    return Page::text(503, "There are too many requests for graphs");
  const std::shared_ptr<void> release_slot(nullptr, [this](void*) { graph_requests_.release(); });
  const bool is_hidden = graph->is_hidden(snapshot);
  Curves found = is_hidden ? Curves() : kept->read(graph->name, *period, unix_time());
  if (snapshot.nodes.is_hidden) {
    found.series.erase(kAllCores);
    found.summaries.erase(kAllCores);
  }
  return {200, kJson,
          std::make_shared<std::string>(curves_json(*graph, *period, std::move(found), is_hidden))};
}

Page Outputs::get(const http::PageRequest& request) {
  if (const auto file = page_file(request.path)) return *file;
  const std::string_view path = request.path;
  if (path != "/healthz" && path != "/metrics" && path != "/api/v1/cluster" &&
      path != "/api/v1/history")
    return Page::text(404, "There is no such page");
  const Rendering rendering = latest();
  if (!rendering.snapshot) return Page::text(503, "Slurm has not been read yet");
  if (path == "/metrics") return {200, Exposition::kContentType, rendering.prometheus};
  if (path == "/api/v1/cluster") return {200, kJson, rendering.cluster};
  if (path == "/api/v1/history") return curves(request, *rendering.snapshot);
  const std::string problem = rendering.snapshot->problem(unix_time());
  return problem.empty() ? Page::text(200, "ok") : Page::text(503, problem);
}

}  // namespace steward::portal
