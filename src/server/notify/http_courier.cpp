#include <curl/curl.h>

#include <array>

#include "core/base/json.h"
#include "core/base/json_writer.h"
#include "server/notify/courier.h"

namespace steward::reports {
namespace {

constexpr size_t kLongestReplyKept = 4096;

/// What RabbitMQ's management endpoint takes.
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

size_t keep_start(char* bytes, size_t /*size*/, size_t count, std::string* reply) {
  reply->append(bytes, std::min(count, kLongestReplyKept - reply->size()));
  return count;
}

/// Verifies certificates, follows no redirect, and checks every reply.
class HttpCourier final : public Courier {
 public:
  HttpCourier(const Destination& destination, const std::string& password, Milliseconds timeout,
              const std::string& user)
      : is_rabbitmq_(destination.kind == Destination::Kind::management) {
    if (!curl_) throw Error("libcurl cannot start");
    set(CURLOPT_URL, destination.url.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(timeout.count()));
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, keep_start);
    set(CURLOPT_WRITEDATA, &reply_);
    if (!destination.ca_file.empty()) set(CURLOPT_CAINFO, destination.ca_file.c_str());
    log_in(destination.url, user, password);
  }

  size_t load() const override { return 50; }

  Strings deliver(std::span<const Message> messages, const std::string& routing_key) override {
    Strings failures;
    try {
      for (const Message& message : messages) failures.push_back(post(message, routing_key));
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
    return failures;
  }

  /// Only a message would show more than that the server is there, with a certificate that we
  /// trust.
  bool has_way_for(const std::string& /*routing_key*/) override {
    set(CURLOPT_CONNECT_ONLY, 1L);
    perform();
    return true;
  }

 private:
  void perform() {
    if (const CURLcode result = curl_easy_perform(curl_.get()); result != CURLE_OK)
      throw Error("{}", error_[0] != '\0' ? error_.data() : curl_easy_strerror(result));
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode result = curl_easy_setopt(curl_.get(), option, value);
    if (result != CURLE_OK) throw Error("libcurl: {}", curl_easy_strerror(result));
  }

  /// A user in the URL would make libcurl forget a password that is given apart.
  void log_in(const std::string& url, std::string user, const std::string& password) {
    const std::unique_ptr<CURLU, void (*)(CURLU*)> parts(curl_url(), curl_url_cleanup);
    const auto part = [&](CURLUPart which, unsigned flags) {
      char* text = nullptr;
      curl_url_get(parts.get(), which, &text, flags);
      const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
      return std::string(text == nullptr ? "" : text);
    };
    curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0);
    if (user.empty()) {
      user = part(CURLUPART_USER, CURLU_URLDECODE);
      curl_url_set(parts.get(), CURLUPART_USER, nullptr, 0);
      if (!user.empty()) set(CURLOPT_URL, part(CURLUPART_URL, 0).c_str());
    }
    if (user.empty() && !is_rabbitmq_) {
      if (!password.empty()) headers_.push_back("Authorization: Bearer " + password);
      return;
    }
    set(CURLOPT_USERNAME, user.empty() ? "guest" : user.c_str());
    set(CURLOPT_PASSWORD, user.empty() && password.empty() ? "guest" : password.c_str());
  }

  /// Throws if there is no reply at all.
  std::string post(const Message& message, const std::string& routing_key) {
    Strings lines = headers_;
    if (!is_rabbitmq_) {
      lines.insert(lines.end(),
                   {"Idempotency-Key: " + message.id, "X-Message-Type: " + message.type,
                    "X-Routing-Key: " + routing_key});
    }
    curl_slist* list = nullptr;
    for (const std::string& line : lines) list = curl_slist_append(list, line.c_str());
    const std::unique_ptr<curl_slist, void (*)(curl_slist*)> owned(list, curl_slist_free_all);
    const std::string body = is_rabbitmq_ ? envelope(message, routing_key) : message.body;
    set(CURLOPT_HTTPHEADER, list);
    set(CURLOPT_POSTFIELDS, body.c_str());
    reply_.clear();
    perform();

    long status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 != 2) return fmt::format("HTTP status {}: {}", status, excerpt(reply_));
    if (is_rabbitmq_ && Json::parse(reply_)["routed"].text != "true") return "no queue takes it";
    return "";
  }

  bool is_rabbitmq_;
  Strings headers_{"Accept: application/json", "Content-Type: application/json", "charset: utf-8",
                   "Expect:"};
  std::string reply_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURL, void (*)(CURL*)> curl_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

std::unique_ptr<Courier> http_courier(const Destination& destination, const std::string& password,
                                      Milliseconds timeout, const std::string& user) {
  return std::make_unique<HttpCourier>(destination, password, timeout, user);
}

}  // namespace steward::reports
