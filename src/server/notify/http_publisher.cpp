#include "core/base/json.h"
#include "core/base/json_writer.h"
#include "core/http/connection.h"
#include "server/notify/publisher.h"

namespace steward::notify {
namespace {

constexpr size_t kLongestReplyKept = 4096;

/// The body for RabbitMQ's management endpoint.
std::string envelope(const Message& message, const std::string& routing_key) {
  std::string text;
  JsonWriter json(text);
  json.object([&] {
    json.key("properties").object([&] {
      json.key("delivery_mode").number(2);
      json.key("content_type").text("application/json");
      json.key("message_id").text(message.id);
      json.key("type").text(message.type);
    });
    json.key("routing_key").text(routing_key);
    json.key("payload_encoding").text("string");
    json.key("payload").text(message.body);
  });
  return text;
}

bool is_routed(const Json& reply) { return reply.value("routed", false); }

class HttpPublisher final : public Publisher {
 public:
  HttpPublisher(const Destination& destination, const std::string& password, Milliseconds timeout,
                const std::string& user)
      : is_rabbitmq_(destination.kind == Destination::Kind::management),
        connection_(destination.url, {.timeout = timeout,
                                      .largest_reply = kLongestReplyKept,
                                      .ca_file = destination.ca_file}) {
    log_in(user.empty() ? connection_.take_user_from_url() : user, password);
  }

  size_t batch_size() const override { return 50; }

  Strings deliver(std::span<const Message> messages, const std::string& routing_key) override {
    Strings failures;
    try {
      for (const Message& message : messages) failures.push_back(post(message, routing_key));
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
    return failures;
  }

  /// Without sending a message, this can only check that the server answers with a trusted
  /// certificate.
  bool route_exists(const std::string& /*routing_key*/) override {
    connection_.connect_only();
    return true;
  }

 private:
  void log_in(const std::string& user, const std::string& password) {
    if (user.empty() && !is_rabbitmq_) {
      if (!password.empty()) headers_.push_back("Authorization: Bearer " + password);
      return;
    }
    connection_.log_in(user.empty() ? "guest" : user,
                       user.empty() && password.empty() ? "guest" : password);
  }

  /// Throws if there is no reply at all.
  std::string post(const Message& message, const std::string& routing_key) {
    Strings lines = headers_;
    if (!is_rabbitmq_) {
      lines.insert(lines.end(),
                   {"Idempotency-Key: " + message.id, "X-Message-Type: " + message.type,
                    "X-Routing-Key: " + routing_key});
    }
    const http::Reply reply =
        connection_.post(is_rabbitmq_ ? envelope(message, routing_key) : message.body, lines);
    if (reply.status / 100 != 2)
      return fmt::format("HTTP status {}: {}", reply.status, excerpt(reply.body));
    if (is_rabbitmq_ && !read_json(reply.body, is_routed)) return "no queue takes it";
    return "";
  }

  bool is_rabbitmq_;
  Strings headers_{"Accept: application/json", "Content-Type: application/json", "charset: utf-8"};
  http::Connection connection_;
};

}  // namespace

std::unique_ptr<Publisher> http_publisher(const Destination& destination,
                                          const std::string& password, Milliseconds timeout,
                                          const std::string& user) {
  return std::make_unique<HttpPublisher>(destination, password, timeout, user);
}

}  // namespace steward::notify
