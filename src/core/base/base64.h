#pragma once

#include <string>
#include <string_view>

namespace steward {

std::string to_base64(std::string_view bytes);
/// Takes both alphabets of base64, with or without padding.
std::string from_base64(std::string_view text);

}  // namespace steward
