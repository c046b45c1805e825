#include "slurm/api/host_list.h"

#include <memory>

#include "core/base/error.h"
#include "slurm/api/api.h"

namespace steward::slurm {

using HostList = std::remove_pointer_t<decltype(slurm_hostlist_create(""))>;

Strings expand_hosts(const std::string& list) {
  constexpr int kMost = 1'000'000;
  const bool is_plain =
      printable(list) == list && std::ranges::count(list, '[') == std::ranges::count(list, ']');
  const std::unique_ptr<HostList, void (*)(HostList*)> hosts(
      is_plain ? slurm_hostlist_create(list.c_str()) : nullptr, slurm_hostlist_destroy);
  if (!hosts) throw Error("{} is not a list of hosts, such as n[01-16],gpu3", excerpt(list));
  if (slurm_hostlist_count(hosts.get()) > kMost)
    throw Error("{} is over the limit of {} hosts", excerpt(list), kMost);
  Strings names;
  while (const std::unique_ptr<char, void (*)(void*)> name{slurm_hostlist_shift(hosts.get()),
                                                           std::free})
    names.emplace_back(name.get());
  return names;
}

std::string compress_hosts(const Strings& names) {
  const std::unique_ptr<HostList, void (*)(HostList*)> hosts(slurm_hostlist_create(nullptr),
                                                             slurm_hostlist_destroy);
  size_t room = 16;
  for (const std::string& name : names) {
    slurm_hostlist_push_host(hosts.get(), name.c_str());
    room += name.size() + 3;
  }
  slurm_hostlist_uniq(hosts.get());
  std::string list(room, '\0');
  slurm_hostlist_ranged_string(hosts.get(), room, list.data());
  list.resize(list.find('\0'));
  return list;
}

}  // namespace steward::slurm
