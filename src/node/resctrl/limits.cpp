#include "node/resctrl/limits.h"

#include <bit>

#include "core/base/decimal.h"

namespace steward::resctrl {
namespace {

constexpr uint64_t kMegabytesInAnEighth = 125;

uint64_t divided_up(uint64_t value, uint64_t by) { return (value + by - 1) / by; }

/// The lowest run of set bits.
uint64_t first_run(uint64_t mask) { return mask & ~(mask + (mask & -mask)); }

uint64_t longest_run(uint64_t mask) {
  uint64_t longest = 0;
  for (; mask != 0; mask ^= first_run(mask)) {
    if (std::popcount(first_run(mask)) > std::popcount(longest)) longest = first_run(mask);
  }
  return longest;
}

std::string numbers_text(const std::vector<uint64_t>& numbers) {
  Strings runs;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    runs.push_back(first == last ? std::to_string(numbers[first])
                                 : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(runs, ",");
}

/// Neighbouring parts, such as 0-30% and 30-100%, share no way unless one has to be widened.
uint64_t part_of(uint64_t usable, Range percent, uint64_t least) {
  const auto ways = static_cast<uint64_t>(std::popcount(usable));
  const auto ways_in = [&](uint64_t share) {
    return share == 0 ? 0 : (share - 1) * ways / 100 + 1;
  };
  const uint64_t width = std::min(std::max<uint64_t>(least, 1), ways);
  const uint64_t begin = std::min(ways_in(percent.least), ways - width);
  const uint64_t end = percent.most == 100 ? ways : std::max(ways_in(percent.most), begin + width);
  uint64_t mask = 0;
  for (uint64_t way = 0; way < end; ++way, usable &= usable - 1) {
    if (way >= begin) mask |= usable & -usable;
  }
  return mask;
}

class Converter {
 public:
  Converter(const GroupSettings& group, const Settings& settings, const Machine& machine,
            Strings& warnings)
      : group_(group), settings_(settings), machine_(machine), warnings_(warnings) {}

  Schemata convert() {
    for (const Resource& resource : machine_.resources) {
      for (const uint64_t domain : resource.domains)
        limits_[resource.name][domain] =
            is_cache(resource.name) ? ways(resource, domain) : bandwidth(resource);
    }
    if (group_.cache && level_three().empty()) warn(group_.place, "this node cannot limit cache");
    if (group_.bandwidth && machine_.resource("MB") == nullptr)
      warn(group_.bandwidth->place, "this node cannot limit bandwidth");
    for (const bool names_domain : {false, true}) {
      for (const RawLimit& limit : group_.schemata) {
        if (limit.domain.has_value() != names_domain) continue;
        for (const Resource* resource : resources_for(limit)) set(limit, *resource);
      }
    }
    return std::move(limits_);
  }

 private:
  void warn(const std::string& place, std::string_view text) {
    const auto is_of_line = [&](const std::string& each) { return each.starts_with(place + ": "); };
    if (std::ranges::none_of(warnings_, is_of_line))
      warnings_.push_back(fmt::format("{}: {}", place, text));
  }

  /// The named resource or, under CDP, its code and data halves.
  std::vector<const Resource*> with_halves(const std::string& name) const {
    std::vector<const Resource*> found{machine_.resource(name), machine_.resource(name + "CODE"),
                                       machine_.resource(name + "DATA")};
    std::erase(found, nullptr);
    return found;
  }

  std::vector<const Resource*> level_three() const { return with_halves("L3"); }

  /// The ways of this cache that another group holds exclusively.
  uint64_t withheld_by(const Group& other, const Resource& cache, uint64_t domain) const {
    if (other.name == group_.name || (other.mode != "exclusive" && other.mode != "pseudo-locked"))
      return 0;
    uint64_t mask = 0;
    for (const auto& [name, masks] : other.schemata) {
      if (name.starts_with(cache.name.substr(0, 2)) && masks.contains(domain))
        mask |= masks.at(domain);
    }
    return mask;
  }

  uint64_t ways(const Resource& cache, uint64_t domain) const {
    uint64_t usable = cache.full;
    for (const Group& other : machine_.groups) usable &= ~withheld_by(other, cache, domain);
    if (!cache.allows_gaps) usable = longest_run(usable);
    const bool is_limited = group_.cache && cache.name.starts_with("L3");
    return is_limited ? part_of(usable, *group_.cache, cache.least) : usable;
  }

  uint64_t bandwidth(const Resource& resource) const {
    if (!group_.bandwidth || resource.name != "MB") return resource.full;
    const auto& [place, percent, megabytes] = *group_.bandwidth;
    const auto peak = [&] {
      if (settings_.peak_megabytes) return *settings_.peak_megabytes;
      throw Error(
          "{}: this node limits bandwidth in {}; give both, as in [30%, 60GB/s], or set "
          "'peak_bandwidth'",
          group_.bandwidth->place, resource.unit == Unit::percent ? "percent" : "GB/s");
    };
    uint64_t value = 0;
    if (resource.unit == Unit::percent) {
      value = percent ? *percent : divided_up(megabytes.value_or(0) * 100, peak());
    } else if (!megabytes && percent == 100) {
      value = resource.full;
    } else {
      const uint64_t of_socket = megabytes ? *megabytes : peak() * percent.value_or(0) / 100;
      const uint64_t bytes =
          of_socket * 1'000'000 / std::max<uint64_t>(resource.domains.size() / machine_.sockets, 1);
      value = divided_up(
          bytes, resource.unit == Unit::mebibytes ? 1 << 20 : kMegabytesInAnEighth * 1'000'000);
    }
    return rounded(resource, std::max({value, resource.least, uint64_t{1}}));
  }

  static uint64_t rounded(const Resource& resource, uint64_t value) {
    return std::min(divided_up(value, resource.step) * resource.step, resource.full);
  }

  std::vector<const Resource*> resources_for(const RawLimit& limit) const {
    std::vector<const Resource*> found = with_halves(limit.resource);
    if (found.size() == 1 || (!found.empty() && !group_.is_from_slurms_file)) return found;
    Strings names;
    for (const Resource& resource : machine_.resources) names.push_back(resource.name);
    throw Error("{}: this node has no resource {}; it has {}", limit.place, limit.resource,
                names.empty() ? "none" : join(names, ", "));
  }

  void set(const RawLimit& limit, const Resource& resource) {
    if (limit.domain && !contains(resource.domains, *limit.domain))
      throw Error("{}: {} has no domain {} on this node; it has {}", limit.place, resource.name,
                  *limit.domain, numbers_text(resource.domains));
    for (const uint64_t domain : limit.domain ? std::vector{*limit.domain} : resource.domains) {
      limits_[resource.name][domain] = is_cache(resource.name)
                                           ? checked_mask(limit, resource, domain)
                                           : checked_bandwidth(limit, resource);
    }
  }

  uint64_t checked_mask(const RawLimit& limit, const Resource& cache, uint64_t domain) const {
    const uint64_t mask = limit.value;
    const std::string subject = fmt::format("{}: the mask {:x}", limit.place, mask);
    if (mask > cache.full)
      throw Error("{} is wider than this node's {}, which is {:x}", subject, cache.name,
                  cache.full);
    if (!cache.allows_gaps && mask != first_run(mask))
      throw Error("{} has a gap, which this node does not allow", subject);
    if (static_cast<uint64_t>(std::popcount(first_run(mask))) < cache.least)
      throw Error("{} has too few bits; this node needs {} in a row", subject, cache.least);
    for (const Group& other : machine_.groups) {
      if ((withheld_by(other, cache, domain) & mask) != 0)
        throw Error("{} overlaps the exclusive group {}", subject, excerpt(other.name));
    }
    return mask;
  }

  uint64_t checked_bandwidth(const RawLimit& limit, const Resource& resource) {
    if (resource.name == "MB" && settings_.asks_for_mbps() && resource.unit != Unit::mebibytes)
      throw Error("{}: this is meant for mba_MBps, but resctrl is mounted without it", limit.place);
    if (limit.value < resource.least || limit.value > resource.full)
      throw Error("{}: {} is {}, but this node takes {} to {}", limit.place, resource.name,
                  limit.value, resource.least, resource.full);
    if (resource.unit == Unit::eighths_of_gb) {
      warn(limit.place,
           fmt::format("on AMD, {} {} is not a percentage but {} GB/s, for one of the domains {}",
                       resource.name, limit.value,
                       decimal_text(static_cast<int64_t>(limit.value * kMegabytesInAnEighth), 3),
                       numbers_text(resource.domains)));
    } else if (resource.unit == Unit::mebibytes && !settings_.asks_for_mbps()) {
      warn(limit.place,
           fmt::format("resctrl is mounted with mba_MBps, so MB {} is in MiB/s", limit.value));
    }
    return rounded(resource, limit.value);
  }

  const GroupSettings& group_;
  const Settings& settings_;
  const Machine& machine_;
  Strings& warnings_;
  Schemata limits_;
};

}  // namespace

Schemata limits_for(const GroupSettings& group, const Settings& settings, const Machine& machine,
                    Strings& warnings) {
  return Converter(group, settings, machine, warnings).convert();
}

}  // namespace steward::resctrl
