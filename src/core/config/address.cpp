#include "core/config/address.h"

namespace steward {

Address Address::read(const Yaml& key) {
  const std::string text = key.text();
  const size_t colon = text.rfind(':');
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const uint64_t port = parse_number(text.substr(colon + 1)).value_or(0);
  if (colon == std::string::npos || host.empty() || host.find_first_of("/ ") != std::string::npos ||
      port < 1 || port > 65535)
    key.fail("'{}' must be a host and a port, such as 127.0.0.1:6840, not {}", key.key(),
             excerpt(text));
  return {host, static_cast<int>(port)};
}

std::string Address::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

}  // namespace steward
