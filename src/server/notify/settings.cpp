#include "server/notify/settings.h"

#include "core/config/section.h"
#include "core/http/smtp.h"

namespace steward::notify {
namespace {

constexpr size_t kMostRoutes = 32;

std::string address_in(const Yaml& key) {
  if (!http::is_mail_address(key.text()))
    key.fail("{} is not a plain mail address, such as hpc@example.org", excerpt(key.text()));
  return key.text();
}

std::set<Topic> topics_in(const Yaml& item, ConfigFiles& files) {
  std::set<Topic> topics;
  for (const Yaml& name : item["topics"].items()) {
    const auto topic = static_cast<Topic>(name.choice({kTopicNames.begin(), kTopicNames.end()}));
    if ((topic == Topic::budget || topic == Topic::invoice) && !files.main().has("billing"))
      name.fail("the topic {} needs a 'billing' section", name_of(topic));
    if (topic == Topic::waste && !files.main().has("usage"))
      name.fail("the topic waste needs a 'usage' section");
    if (topic == Topic::fleet && !files.main().has("fleet"))
      name.fail("the topic fleet needs a 'fleet' section");
    topics.insert(topic);
  }
  if (topics.empty())
    item.fail("'{}' needs 'topics', from: {}", item.key(), join(kTopicNames, ", "));
  return topics;
}

bool is_on_this_host(std::string_view url) {
  const std::string_view rest = url.substr(url.find("://") + 3);
  const std::string_view host = rest.substr(0, rest.find_first_of(":/"));
  return host == "localhost" || host == "127.0.0.1" || rest.starts_with("[::1]");
}

void read_mail(const Yaml& item, Route& route) {
  item.allow_only(
      {"type", "topics", "url", "user", "password_file", "ca_file", "tls", "from", "to", "domain"});
  if (!item["url"]) item.fail("'{}' needs a 'url', such as smtp://localhost", route.name);
  if (!item["from"]) item.fail("'{}' needs the sender's address in 'from'", route.name);
  route.server.url = checked_url(item["url"], {"smtp", "smtps"});
  if (contains(route.server.url, '@')) item["url"].fail("put the name for the login in 'user'");
  route.from = address_in(item["from"]);
  for (const Yaml& address : item["to"].items()) route.to.push_back(address_in(address));
  if (route.to.empty() && *route.topics.rbegin() >= Topic::stewardd)
    item.fail("the topic {} needs the administrators' address in 'to'",
              name_of(*route.topics.rbegin()));
  route.domain = item["domain"].text_or("");
  if (item["domain"] && !http::is_mail_address("user@" + route.domain))
    item["domain"].fail("'domain' is a name such as example.org");
  route.user = item["user"].text_or("");
  if (route.user.empty() != route.server.password_file.empty())
    item.fail("a login needs both 'user' and 'password_file'");
  const bool is_local = is_on_this_host(route.server.url);
  route.needs_tls = item["tls"].flag_or(!is_local);
  if (!route.needs_tls && !is_local && !route.user.empty())
    item["tls"].fail("a password is not sent to another host without TLS");
}

void read_webhook(const Yaml& item, Route& route) {
  item.allow_only({"type", "topics", "url", "url_file", "password_file", "ca_file"});
  if (route.type == Route::Type::chat && route.url_file.empty())
    item.fail("everyone can read this file, so put the chat's secret URL in a 'url_file'");
  if (item.has("url") != route.url_file.empty())
    item.fail("'{}' needs either a 'url' or a 'url_file'", route.name);
  route.server.kind = Destination::Kind::webhook;
  if (route.url_file.empty()) route.server.url = checked_url(item["url"], {"http", "https"});
}

void read_amqp(const Yaml& item, Route& route) {
  item.allow_only({"type", "topics", "url", "password_file", "ca_file", "exchange", "routing_key"});
  if (!item["url"]) item.fail("'{}' needs a 'url', such as amqp://steward@mq.example/", route.name);
  route.server.url = checked_url(item["url"], {"amqp", "amqps"});
  route.server.exchange = short_name(item["exchange"], "");
  route.server.routing_key = short_name(item["routing_key"], "");
}

Route read_route(const Yaml& item, ConfigFiles& files) {
  if (!item.is_mapping() || !item["type"])
    item.fail("{} needs a 'type': mail, chat, webhook or amqp", excerpt(item.key()));
  if (item.key().size() > 64 || printable(item.key()) != item.key())
    item.fail("a destination's name is one line of at most 64 bytes");
  Route route{
      .name = item.key(),
      .type = static_cast<Route::Type>(item["type"].choice({"mail", "chat", "webhook", "amqp"})),
      .server = {.password_file = files.path_if_any(item["password_file"]),
                 .ca_file = files.path_if_any(item["ca_file"])},
      .url_file = files.path_if_any(item["url_file"])};
  route.topics = topics_in(item, files);
  switch (route.type) {
    case Route::Type::mail: read_mail(item, route); break;
    case Route::Type::amqp: read_amqp(item, route); break;
    default: read_webhook(item, route);
  }
  return route;
}

Milliseconds delay_in(const Yaml& key, Milliseconds fallback) {
  const Milliseconds delay = key.duration_or(fallback);
  if (delay < Milliseconds(100) || delay > std::chrono::hours(1))
    key.fail("'{}' is from 100ms to 1h", key.key());
  return delay;
}

}  // namespace

const Section kNotifySection("notify", {"destinations", "interval", "node_delay", "problem_delay"},
                             [](ConfigFiles& files) { Settings::read(files); });

std::optional<Settings> Settings::read(ConfigFiles& files) {
  if (!kNotifySection.is_in(files)) return std::nullopt;
  const Yaml section = kNotifySection.read(files);
  Settings settings{.interval = delay_in(section["interval"], std::chrono::seconds(30)),
                    .node_delay = delay_in(section["node_delay"], std::chrono::minutes(6)),
                    .problem_delay = delay_in(section["problem_delay"], std::chrono::minutes(1))};
  for (const Yaml& item : section["destinations"].entries()) {
    if (settings.routes.size() == kMostRoutes)
      item.fail("more than the limit of {} destinations", kMostRoutes);
    settings.routes.push_back(read_route(item, files));
  }
  return settings;
}

bool Settings::mails(Topic topic) const {
  return std::ranges::any_of(routes, [&](const Route& each) {
    return each.type == Route::Type::mail && each.topics.contains(topic);
  });
}

bool Settings::sends(Topic topic) const {
  return std::ranges::any_of(routes,
                             [&](const Route& each) { return each.topics.contains(topic); });
}

}  // namespace steward::notify
