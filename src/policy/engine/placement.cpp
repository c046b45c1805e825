#include "policy/engine/placement.h"

namespace steward::policy {
namespace {

const Partition* partition_of_reservation(const Context& context, std::string_view name) {
  if (!context.reservations) throw NotYetKnown("the list of reservations");
  const auto found = std::ranges::find(*context.reservations, name, &Reservation::name);
  return found == context.reservations->end() ? nullptr : context.cluster->find(found->partition);
}

bool is_placed_by_reservation(const Request& request, const JobSpec& job) {
  return !request.update && !job.partition && !text_of(job.reservation).empty();
}

}  // namespace

Placement place(const Request& request, const Context& context, const JobSpec& job) {
  if (!context.cluster) throw NotYetKnown("the list of partitions");
  const Cluster& cluster = *context.cluster;
  const bool stays = request.update && job.partition == request.update->before.partition;

  Placement placement;
  const auto add = [&](const Partition& named) {
    const Partition* actual = stays ? &named : &cluster.destination(named);
    if (!contains(placement.partitions, actual)) placement.partitions.push_back(actual);
  };

  const std::vector<std::string_view> names = split(text_of(job.partition), ",");
  for (const std::string_view name : names) {
    if (const Partition* partition = cluster.find(name)) {
      add(*partition);
    } else if (!stays && placement.unknown.empty()) {
      placement.unknown = name;
    }
  }
  if (names.empty()) {
    const Partition* implied = nullptr;
    if (is_placed_by_reservation(request, job))
      implied = partition_of_reservation(context, text_of(job.reservation));
    if (implied == nullptr) implied = cluster.default_partition();
    if (implied != nullptr) add(*implied);
  }
  return placement;
}

}  // namespace steward::policy
