#include "server/metrics/ganglia.h"

#include <netdb.h>
#include <sys/socket.h>

#include <cctype>
#include <memory>
#include <thread>

#include "core/os/host.h"

namespace steward::metrics {
namespace {

using Metrics = std::vector<GangliaMetric>;

/// The metrics of partitions that no longer exist expire after this time.
constexpr uint32_t kLifetimeOfPartitions = 86400;

class Xdr {
 public:
  Xdr& operator<<(uint32_t number) {
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
    return *this;
  }
  Xdr& operator<<(std::string_view text) {
    *this << static_cast<uint32_t>(text.size());
    bytes.append(text).append((4 - text.size() % 4) % 4, '\0');
    return *this;
  }

  std::string bytes;
};

/// Ganglia uses the name as a file name, and in XML.
std::string safe_name(std::string_view name) {
  std::string safe(truncate(name, 100));
  for (char& letter : safe) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-' && letter != '.')
      letter = '_';
  }
  return safe;
}

void add_count(Metrics& metrics, std::string_view units, std::string_view ending, uint64_t count) {
  metrics.push_back({fmt::format("slurm_{}_{}", units, ending), std::to_string(count), "uint32",
                     units, fmt::format("Slurm {}: {}", units, ending)});
}

void add_jobs(const Snapshot& snapshot, const QueueSummary& queue, Metrics& metrics) {
  add_count(metrics, "jobs", "running", queue.all.running);
  add_count(metrics, "jobs", "suspended", queue.all.suspended);
  add_count(metrics, "jobs", "pending", queue.all.eligible);
  add_count(metrics, "jobs", "onhold", queue.all.on_hold);
  add_count(metrics, "users", "running", queue.users_running);
  add_count(metrics, "users", "suspended", queue.users_suspended);
  add_count(metrics, "users", "pending", queue.users_eligible);
  add_count(metrics, "users", "onhold", queue.users_on_hold);

  std::map<std::string, int64_t> waits;
  for (const auto& [name, partition] : queue.by_partition)
    waits[safe_name(name)] = std::max(waits[safe_name(name)], partition.longest_wait);
  for (const auto& [name, seconds] : waits) {
    metrics.push_back({"slurm_hours_maxwait_" + name,
                       fmt::format("{:.4f}", static_cast<double>(seconds) / 3600), "float", "hours",
                       "Slurm longest wait: " + name, kLifetimeOfPartitions});
  }

  std::map<std::string, uint64_t> cores;
  const auto name_of = [](const std::string& user) {
    return user == "total" ? "total_" : safe_name(user);
  };
  if (const auto& known = snapshot.associations.value) {
    for (const std::string& user : known->users) cores[name_of(user)];
  }
  for (const auto& [user, jobs] : queue.by_user) cores[name_of(user)] += jobs.cpus;
  for (const auto& [user, count] : cores) {
    add_count(metrics, "cores", user, count);
    // A user with no jobs is sent as zero only if accounting knows the user. Others must expire.
    metrics.back().lifetime = static_cast<uint32_t>(snapshot.seconds_until_stale());
  }
}

}  // namespace

Metrics ganglia_metrics(const Snapshot& snapshot) {
  Metrics metrics;
  if (const auto* stats = snapshot.scheduler.fresh()) {
    add_count(metrics, "jobs", "submitted", stats->submitted);
    add_count(metrics, "jobs", "started", stats->started);
    add_count(metrics, "jobs", "completed", stats->completed);
    add_count(metrics, "jobs", "cancelled", stats->cancelled);
    add_count(metrics, "jobs", "failed", stats->failed);
  }
  if (const auto* summary = snapshot.nodes.fresh()) {
    for (size_t index = 0; index < kNodeClassNames.size(); ++index)
      add_count(metrics, "nodes", kNodeClassNames.at(index), summary->by_class.at(index));
    add_count(metrics, "cores", "total", summary->cpus_in_service);
  }
  if (const auto* queue = snapshot.jobs.fresh()) add_jobs(snapshot, *queue, metrics);
  return metrics;
}

std::array<std::string, 2> datagrams_for(const GangliaMetric& metric, std::string_view host,
                                         uint32_t longest_gap) {
  constexpr uint32_t kMetadata = 128;
  constexpr uint32_t kTextValue = 133;
  constexpr uint32_t kNotSpoofed = 0;
  constexpr uint32_t kSlopeBoth = 3;
  constexpr uint32_t kExtraPairs = 3;
  Xdr metadata;
  metadata << kMetadata << host << metric.name << kNotSpoofed << metric.type << metric.name
           << metric.units << kSlopeBoth << longest_gap << metric.lifetime << kExtraPairs << "GROUP"
           << "slurm" << "TITLE" << metric.title << "DESC" << metric.title;
  Xdr value;
  value << kTextValue << host << metric.name << kNotSpoofed << "%s" << metric.value;
  return {std::move(metadata.bytes), std::move(value.bytes)};
}

void send_to_ganglia(const Address& address, const Snapshot& snapshot) {
  const addrinfo hints{.ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found))
    throw Error("cannot find {}: {}", address.host, gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> choices(found, freeaddrinfo);
  // gmond listens on IPv4 unless it is told otherwise.
  while (found->ai_family != AF_INET && found->ai_next != nullptr) found = found->ai_next;
  const Fd socket(
      checked(::socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), "cannot make a socket"));
  checked(connect(socket.get(), found->ai_addr, found->ai_addrlen), "cannot reach", address.text());

  const auto longest_gap =
      static_cast<uint32_t>(std::max<int64_t>(60, snapshot.interval.count() / 1000));
  const std::string host = host_name();
  for (size_t count = 0; const GangliaMetric& metric : ganglia_metrics(snapshot)) {
    for (const std::string& datagram : datagrams_for(metric, host, longest_gap))
      checked(send(socket.get(), datagram.data(), datagram.size(), 0), "cannot send to",
              address.text());
    // Thousands at once would overflow gmond's buffer.
    if (++count % 20 == 0) std::this_thread::sleep_for(Milliseconds(5));
  }
}

}  // namespace steward::metrics
