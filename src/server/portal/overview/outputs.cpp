#include "server/portal/overview/outputs.h"

#include "core/config/database_login.h"
#include "core/http/credential.h"
#include "server/metrics/exposition.h"
#include "server/metrics/ganglia.h"
#include "server/portal/overview/overview_json.h"

namespace steward::portal {
namespace {

using http::Page;

Page not_read_yet() { return Page::text(503, "Slurm has not been read yet"); }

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

std::shared_ptr<History> Outputs::history() const {
  const std::lock_guard lock(mutex_);
  return history_;
}

void Outputs::publish(const std::shared_ptr<const metrics::Publication>& publication) {
  Rendering next{publication, unix_time(), publication->for_monitoring(),
                 publication->for_viewer({})};
  next.prometheus = std::make_shared<std::string>(
      metrics::prometheus_text(next.for_monitoring, publication->settings.has_exporter_names));
  next.cluster = std::make_shared<std::string>(cluster_json(next.for_users));
  latest_.set(std::move(next));
  recorder_->wake();
  sender_->wake();
}

Milliseconds Outputs::record() {
  const auto rendering = latest_.get();
  if (!rendering) return Worker::kUntilWoken;
  const metrics::Snapshot& whole = rendering->publication->whole;
  try {
    if (!history()) {
      const auto opened = std::make_shared<History>(storage_, whole.interval);
      const std::lock_guard lock(mutex_);
      history_ = opened;
    }
    history()->record(whole, rendering->time);
    history_error_.clear();
  } catch (const std::exception& error) {
    history_error_.report(fmt::format("the graphs will have a gap: {}", error.what()));
  }
  return Worker::kUntilWoken;
}

Milliseconds Outputs::send_to_ganglia() {
  const auto rendering = latest_.get();
  if (!rendering) return Worker::kUntilWoken;
  for (const Address& address : rendering->publication->settings.ganglia) {
    try {
      metrics::send_to_ganglia(address, rendering->for_monitoring);
      ganglia_errors_[address.text()].clear();
    } catch (const Error& error) {
      ganglia_errors_[address.text()].report(fmt::format("Ganglia: {}", error.what()));
    }
  }
  return Worker::kUntilWoken;
}

Page Outputs::curves(const http::PageRequest& request, const server::Identity& viewer) {
  const auto rendering = latest_.get();
  if (!rendering) return not_read_yet();
  const metrics::Snapshot& snapshot =
      viewer.rights.is_operator ? rendering->publication->whole : rendering->for_users;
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
  return Page::json(curves_json(*graph, *period, std::move(found), is_hidden));
}

Page Outputs::prometheus(const http::PageRequest& request) const {
  const auto rendering = latest_.get();
  if (!rendering) return not_read_yet();
  // The time to compare two digests says nothing about the token.
  if (const std::string& path = rendering->publication->settings.token_file;
      !path.empty() && http::sha256(request.bearer_token()) != http::sha256(read_password(path)))
    return Page::text(401, "This needs the token in metrics.token_file");
  return {200, Exposition::kContentType, rendering->prometheus};
}

Page Outputs::health() const {
  const auto rendering = latest_.get();
  if (!rendering) return not_read_yet();
  const std::string problem = rendering->for_monitoring.problem(unix_time());
  return problem.empty() ? Page::text(200, "ok") : Page::text(503, problem);
}

Page Outputs::cluster(const server::Identity& viewer) const {
  const auto rendering = latest_.get();
  if (!rendering) return not_read_yet();
  return viewer.rights.is_operator ? Page::json(cluster_json(rendering->publication->whole))
                                   : Page{200, "application/json", rendering->cluster};
}

}  // namespace steward::portal
