#pragma once

#include "core/config/config_files.h"

namespace steward::portal {

/// A reverse proxy that has logged the user in.
struct ProxySettings {
  std::string socket;
  std::string user;  ///< The Unix user of the proxy's processes.
  std::string header;

  bool operator==(const ProxySettings&) const = default;
};

/// The `portal` section of steward.yaml. The portal also works without it.
struct Settings {
  bool is_given = false;
  bool allows_logins = true;
  std::string url;  ///< For login links. It ends with a slash, or is empty.
  Milliseconds keep = std::chrono::days(400);
  std::optional<ProxySettings> proxy;

  static Settings read(ConfigFiles& files);
};

}  // namespace steward::portal
