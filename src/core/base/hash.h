#pragma once

#include <cstdint>
#include <string_view>

namespace steward {

/// FNV-1a. Unlike std::hash it is the same in every build, so it can be stored.
constexpr uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

}  // namespace steward
