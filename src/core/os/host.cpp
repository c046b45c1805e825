#include "core/os/host.h"

#include <netdb.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "core/base/error.h"

namespace steward {

std::string host_name() {
  std::array<char, 256> name{};
  checked(gethostname(name.data(), name.size() - 1), "cannot get the host name");
  return name.data();
}

std::string short_host_name() {
  const std::string name = host_name();
  return name.substr(0, name.find('.'));
}

std::string full_host_name() {
  std::string name = host_name();
  const addrinfo hints{.ai_flags = AI_CANONNAME};
  addrinfo* found = nullptr;
  if (name.find('.') != std::string::npos ||
      getaddrinfo(name.c_str(), nullptr, &hints, &found) != 0)
    return name;
  if (found->ai_canonname != nullptr &&
      std::string_view(found->ai_canonname).starts_with(name + '.'))
    name = found->ai_canonname;
  freeaddrinfo(found);
  return name;
}

std::string own_program_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace steward
