#include "core/os/addresses.h"

#include <netdb.h>

#include <array>
#include <memory>

namespace steward {
namespace {

std::string numeric_text(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  constexpr std::string_view kMapped = "::ffff:";
  const std::string_view whole = text.data();
  return std::string(whole.substr(whole.starts_with(kMapped) ? kMapped.size() : 0));
}

}  // namespace

std::string peer_address(int socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  return getpeername(socket, address, &size) == 0 ? numeric_text(address, size) : "";
}

Strings addresses_of_host(const std::string& name) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, &hints, &found) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  Strings addresses;
  for (; found != nullptr; found = found->ai_next)
    addresses.push_back(numeric_text(found->ai_addr, found->ai_addrlen));
  return addresses;
}

}  // namespace steward
