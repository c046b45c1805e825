#include "lab/host.h"

#include <arpa/inet.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/config.h"
#include "base/unix_users.h"

namespace steward::lab {

std::string own_user_name() {
  const auto self = find_user(geteuid());
  if (!self)
    throw Error("Slurm needs a name for uid {}, and the user database has none", geteuid());
  return self->name;
}

std::string secret() {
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

std::string own_plugin_folder() {
  const std::filesystem::path programs = folder_of(own_program());
  for (const char* candidate : {"../lib/slurm", STEWARD_PLUGIN_DIR_FROM_BIN, STEWARD_PLUGIN_DIR}) {
    const std::filesystem::path folder = (programs / candidate).lexically_normal();
    if (file_exists(folder / "job_submit_steward.so")) return folder;
  }
  throw Error("cannot find job_submit_steward.so; it belongs in {}", STEWARD_PLUGIN_DIR);
}

std::string program_path() {
  return join(split(STEWARD_SLURM_BIN_DIR ":" STEWARD_SLURM_SBIN_DIR ":" +
                        environment_or("PATH", "/usr/bin:/bin") + ":/usr/sbin",
                    ":"),
              ":");
}

}  // namespace steward::lab
