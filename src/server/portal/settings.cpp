#include "server/portal/settings.h"

#include "core/config/section.h"
#include "core/os/unix_users.h"

namespace steward::portal {
namespace {

std::string read_url(const Yaml& key) {
  const std::string url = key.text();
  if ((!url.starts_with("https://") && !url.starts_with("http://")) || url.ends_with("//") ||
      url.find_first_of(" ?#") != std::string::npos || printable(url) != url)
    key.fail("'url' is the address that users open, such as https://hpc.example.org/steward/");
  return url.ends_with('/') ? url : url + '/';
}

ProxySettings read_proxy(const Yaml& section, ConfigFiles& files) {
  section.allow_only({"user", "socket", "header"});
  if (!section["user"])
    section.fail("'proxy' needs the 'user' that the proxy runs as, such as www-data");
  ProxySettings proxy{files.resolve(section["socket"].text_or("/run/stewardd/portal.sock")),
                      section["user"].text(), section["header"].text_or("X-Remote-User")};
  const auto is_valid = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  };
  if (proxy.header.empty() || !std::ranges::all_of(proxy.header, is_valid))
    section["header"].fail("'header' is the name of an HTTP header, such as X-Remote-User");
  if (!parse_number(proxy.user) && !find_user(proxy.user))
    files.warn(fmt::format("this host has no user {}, who is to be the portal's proxy",
                           excerpt(proxy.user)));
  return proxy;
}

}  // namespace

const Section kPortalSection("portal", {"logins", "url", "keep", "proxy"},
                             [](ConfigFiles& files) { Settings::read(files); });

Settings Settings::read(ConfigFiles& files) {
  const Yaml section = kPortalSection.read(files);
  Settings settings{.is_given = kPortalSection.is_in(files)};
  settings.allows_logins = section["logins"].flag_or(true);
  if (section["url"]) settings.url = read_url(section["url"]);
  settings.keep = section["keep"].duration_or(settings.keep);
  if (settings.keep < std::chrono::days(1)) section["keep"].fail("'keep' is at least 1d");
  if (section.has("proxy")) settings.proxy = read_proxy(section["proxy"], files);
  return settings;
}

}  // namespace steward::portal
