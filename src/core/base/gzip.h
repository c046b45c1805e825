#pragma once

#include <string>
#include <string_view>

namespace steward {

std::string gzip(std::string_view bytes);
/// Throws if the bytes are damaged, or expand to more than `limit`.
std::string gunzip(std::string_view bytes, size_t limit);

}  // namespace steward
