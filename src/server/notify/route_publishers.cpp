#include "server/notify/route_publishers.h"

#include "core/base/json.h"
#include "core/config/database_login.h"

namespace steward::notify {
namespace {

constexpr Milliseconds kRouteTimeout = std::chrono::seconds(20);
/// As RFC 5321 advises. A client that gives up too early makes a slow server deliver twice.
constexpr Milliseconds kMailTimeout = std::chrono::minutes(10);

/// People cannot tell by an id that a message is repeated. So each is removed from the outbox
/// before the next is sent, and a crash repeats at most one.
constexpr size_t kBatchForPeople = 1;

class MailPublisher final : public Publisher {
 public:
  MailPublisher(const Route& route, Milliseconds timeout)
      : route_(route),
        client_(route.server.url, {kRouteTimeout, timeout, route.needs_tls, route.server.ca_file,
                                   route.user, route.server.password()}) {}

  size_t batch_size() const override { return kBatchForPeople; }

  Strings deliver(std::span<const Message> messages, const std::string& /*routing_key*/) override {
    try {
      client_.send(read_json(messages[0].body, [this](const Json& json) { return mail_of(json); }));
    } catch (const http::MailRefused& refusal) {
      throw Refused("{}", refusal.what());
    }
    return Strings(1);
  }

 private:
  http::Mail mail_of(const Json& json) const {
    http::Mail mail{
        .id = json.at("id"),
        .time = json.at("time"),
        .from = route_.from,
        .to = json.value("to", ""),
        .subject = fmt::format("[{}] {}", json.value("cluster", ""), json.value("subject", "")),
        .text = json.at("text"),
        .html = json.value("html", "")};
    if (!route_.domain.empty() && !contains(mail.to, '@')) mail.to += '@' + route_.domain;
    for (const Json& each : json.value("attachments", Json::array()))
      mail.attachments.push_back({each.at("name"), each.at("type"), each.at("content")});
    return mail;
  }

  Route route_;
  http::SmtpClient client_;
};

/// The format that the incoming webhooks of Slack and Mattermost share. A block of code has no
/// formatting and no mentions. Both still read `<...>` there, and they escape it in different ways.
std::string chat_body_of(const Json& notice) {
  constexpr size_t kLongestText = 3500;
  std::string text = fmt::format("[{}] {}\n\n{}", notice.value("cluster", ""),
                                 notice.value("subject", ""), notice.value("text", ""));
  for (const auto& [markup, plain] :
       {std::pair("`", "'"), std::pair("<", "‹"), std::pair(">", "›")})
    text = replaced(text, markup, plain);
  if (text.size() > kLongestText) text = std::string(truncate(text, kLongestText)) + "...\n";
  return Json{{"text", fmt::format("```\n{}```", text)}}.dump();
}

class ChatPublisher final : public Publisher {
 public:
  explicit ChatPublisher(std::unique_ptr<Publisher> webhook) : webhook_(std::move(webhook)) {}

  size_t batch_size() const override { return kBatchForPeople; }

  Strings deliver(std::span<const Message> messages, const std::string& routing_key) override {
    Message message = messages[0];
    message.body = read_json(message.body, chat_body_of);
    const std::string failure = webhook_->deliver({&message, 1}, routing_key).at(0);
    if (failure.starts_with("HTTP status 400") || failure.starts_with("HTTP status 413"))
      throw Refused("{}", failure);
    // Any other cause, such as a limit on the rate, would hit the next message too.
    if (!failure.empty()) throw Error("{}", failure);
    return Strings(1);
  }

 private:
  std::unique_ptr<Publisher> webhook_;
};

Destination with_secret_url(const Route& route) {
  Destination server = route.server;
  if (route.url_file.empty()) return server;
  server.url = trim(read_password(route.url_file));
  if (!server.url.starts_with("https://") && !server.url.starts_with("http://"))
    throw Error("{} must have one line, with a URL that begins with https://", route.url_file);
  return server;
}

}  // namespace

std::unique_ptr<Publisher> publisher_for(const Route& route) {
  if (route.type == Route::Type::mail) return std::make_unique<MailPublisher>(route, kMailTimeout);
  std::unique_ptr<Publisher> publisher = publisher_for(with_secret_url(route));
  if (route.type == Route::Type::chat) return std::make_unique<ChatPublisher>(std::move(publisher));
  return publisher;
}

std::string routing_key_for(const Route& route, Topic topic) {
  return route.server.routing_key.empty() ? "steward." + name_of(topic) : route.server.routing_key;
}

void send_directly(const Route& route, const Notice& notice, const std::string& cluster,
                   UnixTime now) {
  const std::unique_ptr<Publisher> publisher =
      route.type == Route::Type::mail ? std::make_unique<MailPublisher>(route, kRouteTimeout)
                                      : publisher_for(route);
  for (const Message& message : messages_for(route, notice, cluster, now)) {
    const Strings failures =
        publisher->deliver({&message, 1}, routing_key_for(route, notice.topic));
    if (!failures.at(0).empty()) throw Error("{}", failures[0]);
  }
}

}  // namespace steward::notify
