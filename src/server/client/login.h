#pragma once

#include "core/base/json_row.h"

namespace steward::portal {

/// The answer to `steward login`. Its request is kLink or kToken.
struct Login {
  static constexpr const char* kPath = "/api/v1/login";
  static constexpr std::string_view kLink = "link";
  static constexpr std::string_view kToken = "token";

  std::string secret;
  std::string url;  ///< `portal.url`, which may be empty.
};

}  // namespace steward::portal

namespace steward {

template <>
inline constexpr auto kColumns<portal::Login> =
    std::tuple(&portal::Login::secret, &portal::Login::url);

}  // namespace steward
