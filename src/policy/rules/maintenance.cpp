// Tells the submitter of a job that cannot end before all of its partitions close for maintenance.
#include "core/model/job_quantities.h"
#include "policy/engine/rule.h"

namespace steward::policy {
namespace {

class Maintenance final : public Rule {
 public:
  Maintenance(const Yaml& /*settings*/, ConfigFiles& /*files*/) {}

  void amend(Draft& job) const override {
    // Advice is not worth making a job wait for.
    if (job.is_update() || !job.context().reservations) return;
    const auto start = std::max(static_cast<uint64_t>(job.context().time / 1000),
                                job.spec().begin_time.value_or(0));
    const Reservation* first = nullptr;
    for (const Reservation& each : *job.context().reservations) {
      if (delays(each, job, start) && (first == nullptr || each.start < first->start))
        first = &each;
    }
    if (first == nullptr) return;

    const uint64_t left = minutes_before(*first, start);
    job.tell_user(fmt::format(
        "This job cannot end before the maintenance {}, and will wait {} for it to be over.{}",
        printable(first->name), format_minutes((first->end - start + 59) / 60),
        left == 0
            ? ""
            : fmt::format(" To run before it, use --time={} or less.", format_minutes(left))));
  }

 private:
  static uint64_t minutes_before(const Reservation& reservation, uint64_t start) {
    return reservation.start > start ? (reservation.start - start) / 60 : 0;
  }

  static bool delays(const Reservation& reservation, const Job& job, uint64_t start) {
    if (reservation.end <= start ||
        contains(split(text_of(job.spec().reservation), ","), reservation.name))
      return false;
    return std::ranges::all_of(job.partitions(), [&](const Partition* partition) {
      return contains(reservation.closes, partition->name) &&
             job.spec().time_min.value_or(job.time_limit(*partition)) >
                 minutes_before(reservation, start);
    });
  }
};

}  // namespace

extern const RuleType kMaintenance{
    .name = "maintenance", .keys = "", .make = make_rule<Maintenance>, .only_amends = true};

}  // namespace steward::policy
