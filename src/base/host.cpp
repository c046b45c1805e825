#include "base/host.h"

#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/error.h"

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

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace steward
