#include "slurm/lab/host.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/os/file.h"
#include "core/os/random.h"
#include "core/os/unix_users.h"

namespace steward::lab {

std::string own_user_name() {
  const auto self = find_user(geteuid());
  if (!self)
    throw Error("Slurm needs a name for uid {}, and the user database has none", geteuid());
  return self->name;
}

std::string random_secret() { return random_token() + random_token(); }

bool is_listening(unsigned port) {
  const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return probe.get() >= 0 &&
         connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace steward::lab
