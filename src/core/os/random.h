#pragma once

#include <string>

namespace steward {

/// 128 random bits from the kernel, in hexadecimal.
std::string random_token();

}  // namespace steward
