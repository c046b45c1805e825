#include "core/http/listener.h"

#include <netdb.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <filesystem>

namespace steward::http {

Fd listen_on(const Address& address) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found))
    throw Error("cannot listen on {}: {}", address.text(), gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> choices(found, freeaddrinfo);
  for (;; found = found->ai_next) {
    Fd listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const int yes = 1;
    if (listener.get() >= 0 &&
        setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        bind(listener.get(), found->ai_addr, found->ai_addrlen) == 0 &&
        listen(listener.get(), SOMAXCONN) == 0)
      return listener;
    if (errno == EADDRINUSE || found->ai_next == nullptr)
      throw SystemError(errno, "cannot listen on", address.text());
  }
}

Fd listen_on_unix_socket(const std::string& path) {
  constexpr std::string_view kAction = "cannot listen on";
  sockaddr_un name{.sun_family = AF_UNIX};
  if (path.copy(name.sun_path, sizeof name.sun_path - 1) < path.size())
    throw SystemError(ENAMETOOLONG, kAction, path);
  const auto* address = reinterpret_cast<const sockaddr*>(&name);
  Fd listener(
      checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), kAction, path));
  if (std::error_code unused; std::filesystem::is_socket(path, unused)) {
    if (connect(listener.get(), address, sizeof name) == 0)
      throw SystemError(EADDRINUSE, kAction, path);
    unlink(path.c_str());
  }
  checked(bind(listener.get(), address, sizeof name), kAction, path);
  checked(chmod(path.c_str(), 0666), kAction, path);
  checked(listen(listener.get(), SOMAXCONN), kAction, path);
  return listener;
}

}  // namespace steward::http
