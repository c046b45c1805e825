#include "slurm/lab/host.h"

#include <arpa/inet.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>

#include "core/base/error.h"
#include "core/os/file.h"
#include "core/os/unix_users.h"

namespace steward::lab {

std::string own_user_name() {
  const auto self = find_user(geteuid());
  if (!self)
    throw Error("Slurm needs a name for uid {}, and the user database has none", geteuid());
  return self->name;
}

std::string random_secret() {
  std::array<unsigned char, 32> bytes{};
  checked(getrandom(bytes.data(), bytes.size(), 0), "cannot get random bytes");
  std::string text;
  for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

bool is_listening(unsigned port) {
  const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return probe.get() >= 0 &&
         connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace steward::lab
