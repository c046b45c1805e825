// Network links that go down again and again, or have too many errors.
#include "node/health/arguments.h"
#include "node/health/counters.h"
#include "node/usage/kernel_files.h"

namespace steward::health {
namespace {

struct ErrorLimit {
  const char* file;
  uint64_t in_an_hour;
  bool only_warns = false;
};

struct LinkType {
  std::string name;
  const char* flaps;
  std::vector<ErrorLimit> errors;
};

struct Link {
  std::string name;
  std::string directory;
  /// A virtual device, or a virtual function of a card, is checked only if it is named.
  bool is_physical;
};

bool is_physical(const std::string& device) {
  return file_exists(device + "/device") && !file_exists(device + "/device/physfn");
}

std::vector<Link> infiniband_ports() {
  std::vector<Link> links;
  for (const std::string& card : usage::names_in("/sys/class/infiniband")) {
    const std::string device = "/sys/class/infiniband/" + card;
    for (const std::string& port : usage::names_in(device + "/ports"))
      links.push_back({fmt::format("{}:{}", card, port),
                       fmt::format("{}/ports/{}/counters", device, port), is_physical(device)});
  }
  return links;
}

std::vector<Link> network_interfaces() {
  std::vector<Link> links;
  for (const std::string& name : usage::names_in("/sys/class/net")) {
    const std::string device = "/sys/class/net/" + name;
    // The carrier of an IP interface on InfiniBand, type 32, also follows the subnet manager.
    links.push_back(
        {name, device, is_physical(device) && usage::read_if_there(device + "/type") == "1\n"});
  }
  return links;
}

/// `mlx5_0` names every port of that card.
std::vector<Link> chosen_links(std::vector<Link> links, const Strings& names) {
  const auto is_named = [](const Link& link, const std::string& name) {
    return link.name == name || link.name.starts_with(name + ':');
  };
  for (const std::string& name : names) {
    if (std::ranges::none_of(links, [&](const Link& link) { return is_named(link, name); }))
      throw Failure("there is no device {}", name);
  }
  std::erase_if(links, [&](const Link& link) {
    return names.empty() ? !link.is_physical : std::ranges::none_of(names, [&](const auto& name) {
      return is_named(link, name);
    });
  });
  return links;
}

void check_links(Call& call, const LinkType& type, std::vector<Link> (*all_links)()) {
  const Arguments arguments(call.words, "e:f:w:");
  const uint64_t failing_flaps = read_number(arguments.value('f', "3"));
  const std::string window = arguments.value('w', "12h");
  const Milliseconds flap_window = read_duration(window);
  std::vector<ErrorLimit> limits = type.errors;
  if (arguments.has('e')) limits[0].in_an_hour = read_count(arguments.value('e'));
  if (failing_flaps == 0) throw Invalid("-f must be more than 0");
  call.arguments_are_valid();

  const std::vector<Link> links = chosen_links(all_links(), arguments.rest());
  if (links.empty()) call.warnings.push_back(fmt::format("there is no {} device", type.name));
  Counters counters(lowercase(type.name), call.may_act);
  Strings faults;
  for (const Link& link : links) {
    const auto rise = [&](const char* file, Milliseconds time) {
      const std::string path = fmt::format("{}/{}", link.directory, file);
      const auto value = parse_number(trim(usage::read_if_there(path)));
      return value ? counters.rise(path, *value, time) : 0;
    };
    if (const uint64_t flaps = rise(type.flaps, flap_window); flaps >= failing_flaps)
      faults.push_back(
          fmt::format("{} went down {} in {}", link.name, counted(flaps, "time"), window));
    for (const ErrorLimit& limit : limits) {
      if (const uint64_t errors = rise(limit.file, std::chrono::hours(1));
          errors > limit.in_an_hour)
        (limit.only_warns ? call.warnings : faults)
            .push_back(fmt::format("{} of {} rose by {} in an hour", name_in(limit.file), link.name,
                                   errors));
    }
  }
  if (!faults.empty()) throw Failure("{}", join(faults, "; "));
}

void check_infiniband_links(Call& call) {
  check_links(call,
              {"InfiniBand",
               "link_downed",
               {{"symbol_error", 120},
                {"local_link_integrity_errors", 0},
                {"excessive_buffer_overrun_errors", 0},
                {"link_error_recovery", 300, true},
                {"port_rcv_errors", 36'000, true},
                {"port_xmit_discards", 360'000, true}}},
              infiniband_ports);
}

void check_ethernet_links(Call& call) {
  check_links(call, {"Ethernet", "carrier_down_count", {{"statistics/rx_crc_errors", 120}}},
              network_interfaces);
}

}  // namespace

extern const Family kLinkChecks{
    {"check_link_eth", check_ethernet_links},
    {"check_link_ib", check_infiniband_links},
};

}  // namespace steward::health
