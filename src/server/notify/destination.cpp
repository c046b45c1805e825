#include "server/notify/destination.h"

#include "core/config/database_login.h"

namespace steward::notify {
namespace {

Destination::Kind kind_of(const std::string& url) {
  if (url.starts_with("amqp")) return Destination::Kind::amqp;
  return url.find("/api/exchanges/") != std::string::npos && url.ends_with("/publish")
             ? Destination::Kind::management
             : Destination::Kind::webhook;
}

}  // namespace

std::string checked_url(const Yaml& key, const std::vector<std::string_view>& schemes) {
  std::string url = key.text();
  const size_t start = url.find("://");
  if (start == std::string::npos || !contains(schemes, url.substr(0, start)))
    key.fail("'url' begins with {}:// or {}://",
             join(std::span(schemes).first(schemes.size() - 1), "://, "), schemes.back());
  const std::string authority = url.substr(start + 3, url.find('/', start + 3) - start - 3);
  const size_t at = authority.rfind('@');
  if (at != std::string::npos && authority.find(':') < at)
    key.fail("everyone can read this file, so put the password in a 'password_file'");
  if (authority.size() == at + 1) key.fail("'url' names no host");
  if (printable(url) != url || url.find(' ') != std::string::npos)
    key.fail("'url' has a space or a control character in it");
  return url;
}

std::string short_name(const Yaml& key, std::string_view fallback) {
  std::string name = key.text_or(fallback);
  if (name.size() > 255 || printable(name) != name)
    key.fail("'{}' is one line of at most 255 bytes", key.key());
  return name;
}

Destination Destination::read(const Yaml& section, ConfigFiles& files) {
  section.allow_only({"url", "password_file", "ca_file", "exchange", "routing_key",
                      "end_routing_key", "start_messages"});
  if (!section["url"]) section.fail("'publish' needs a 'url', such as amqp://steward@mq.example/");
  const std::string url = checked_url(section["url"], {"amqp", "amqps", "http", "https"});
  Destination destination{.kind = kind_of(url),
                          .url = url,
                          .password_file = files.path_if_any(section["password_file"]),
                          .ca_file = files.path_if_any(section["ca_file"]),
                          .exchange = short_name(section["exchange"], ""),
                          .routing_key = short_name(section["routing_key"], "job_report"),
                          .end_routing_key = short_name(section["end_routing_key"], "")};
  if (destination.kind != Kind::amqp && section["exchange"])
    section["exchange"].fail("'exchange' is for AMQP; over HTTP it is a part of the URL");
  if (!section["start_messages"].flag_or(true)) destination.routing_key.clear();
  if (destination.end_routing_key.empty())
    files.warn("billing.publish has no end_routing_key, so no end messages are sent");
  return destination;
}

std::string Destination::password() const { return read_password(password_file); }

}  // namespace steward::notify
