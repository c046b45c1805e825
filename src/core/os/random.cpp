#include "core/os/random.h"

#include <sys/random.h>

#include <array>

#include "core/base/error.h"

namespace steward {

std::string random_token() {
  std::array<uint64_t, 2> bits{};
  checked(getrandom(bits.data(), sizeof bits, 0), "cannot get random bytes");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

}  // namespace steward
