#include <sys/socket.h>
#include <sys/time.h>

#include <unistd.h>

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/ssl_socket.h>
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp.h>
#include <amqp_ssl_socket.h>
#include <amqp_tcp_socket.h>
#endif

#include <atomic>

#include "core/os/worker.h"
#include "server/notify/publisher.h"

namespace steward::notify {
namespace {

constexpr amqp_channel_t kChannel = 1;
constexpr timeval kConnectTimeout{10, 0};
constexpr std::chrono::seconds kStallTimeout{20};
constexpr int kHeartbeatSeconds = 30;

amqp_bytes_t bytes_of(std::string_view text) {
  return {text.size(), const_cast<char*>(text.data())};
}

std::string_view text_in(amqp_bytes_t bytes) {
  return {static_cast<const char*>(bytes.bytes), bytes.len};
}

template <class Method>
const Method& as(const amqp_method_t& method) {
  return *static_cast<const Method*>(method.decoded);
}

std::string system_certificates() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem"}) {
    if (file_exists(path)) return path;
  }
  throw Error("this system has no bundle of certificates; name one in 'ca_file'");
}

/// rabbitmq-c has no deadline for sending, or for reading the rest of a message. This ends such a
/// wait by shutting the socket down.
class StallGuard {
 public:
  explicit StallGuard(int socket)
      : socket_(socket), worker_("broker-guard", [this] { return check(); }) {}

  void note_progress() { progress_ = Clock::now(); }
  bool has_fired() const { return has_fired_; }

 private:
  Milliseconds check() {
    if (Clock::now() - progress_.load() > kStallTimeout && !has_fired_.exchange(true))
      shutdown(socket_, SHUT_RDWR);
    return std::chrono::seconds(1);
  }

  int socket_;
  std::atomic<Clock::time_point> progress_ = Clock::now();
  std::atomic<bool> has_fired_ = false;
  Worker worker_;
};

/// A message counts as delivered when the broker acks it without having returned it first.
class AmqpPublisher final : public Publisher {
 public:
  explicit AmqpPublisher(const Destination& destination) : exchange_(destination.exchange) {
    std::string url = destination.url;
    amqp_connection_info info{};
    amqp_default_connection_info(&info);
    require(amqp_parse_url(url.data(), &info));
    connect(info, destination.ca_file);
    const std::string password = destination.password();
    // Strictly, a URL that ends in a slash names the virtual host "". Users mean the default one.
    require(amqp_login(connection_.get(), *info.vhost == '\0' ? "/" : info.vhost, 0,
                       AMQP_DEFAULT_FRAME_SIZE, kHeartbeatSeconds, AMQP_SASL_METHOD_PLAIN,
                       info.user, password.empty() ? info.password : password.c_str()));
    amqp_channel_open(connection_.get(), kChannel);
    require(amqp_get_rpc_reply(connection_.get()));
    amqp_confirm_select(connection_.get(), kChannel);
    require(amqp_get_rpc_reply(connection_.get()));
    is_usable_ = true;
  }

  ~AmqpPublisher() override {
    if (is_usable_) amqp_connection_close(connection_.get(), AMQP_REPLY_SUCCESS);
  }

  size_t batch_size() const override { return 2000; }

  Strings deliver(std::span<const Message> messages, const std::string& routing_key) override {
    is_usable_ = false;
    Confirmations batch{messages, Strings(messages.size()), std::vector<bool>(messages.size())};
    // The guard needs its own descriptor, because the library closes the socket after an error.
    const Fd socket(
        checked(dup(amqp_get_sockfd(connection_.get())), "cannot use the broker's socket"));
    StallGuard guard(socket.get());
    try {
      for (const Message& message : messages) {
        publish(message, routing_key);
        guard.note_progress();
      }
      for (; batch.first_open < messages.size(); guard.note_progress()) read_reply(batch);
    } catch (const Error&) {
      if (!guard.has_fired()) throw;
      throw Error("the broker accepts or confirms no message; it may be short of memory or disk");
    }
    published_ += messages.size();
    is_usable_ = true;
    return std::move(batch.failures);
  }

  bool route_exists(const std::string& routing_key) override {
    if (exchange_.empty()) {
      amqp_queue_declare(connection_.get(), kChannel, bytes_of(routing_key), /*passive=*/1, 0, 0, 0,
                         amqp_empty_table);
    } else {
      amqp_exchange_declare(connection_.get(), kChannel, bytes_of(exchange_), bytes_of("direct"),
                            /*passive=*/1, 0, 0, 0, amqp_empty_table);
    }
    const amqp_rpc_reply_t answer = amqp_get_rpc_reply(connection_.get());
    // The broker refuses this query to a user who may only publish. That is not an error.
    if (answer.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION &&
        answer.reply.id == AMQP_CHANNEL_CLOSE_METHOD)
      return as<amqp_channel_close_t>(answer.reply).reply_code != AMQP_NOT_FOUND;
    require(answer);
    return true;
  }

 private:
  struct Confirmations {
    std::span<const Message> messages;
    Strings failures;
    std::vector<bool> is_answered;
    size_t first_open = 0;
  };

  static void require(int status) {
    if (status < 0) throw Error("{}", amqp_error_string2(status));
  }

  static void require_open(const amqp_method_t& method) {
    if (method.id == AMQP_CONNECTION_CLOSE_METHOD)
      throw Error("{}", text_in(as<amqp_connection_close_t>(method).reply_text));
    if (method.id == AMQP_CHANNEL_CLOSE_METHOD)
      throw Error("{}", text_in(as<amqp_channel_close_t>(method).reply_text));
  }

  static void require(const amqp_rpc_reply_t& reply) {
    if (reply.reply_type == AMQP_RESPONSE_NORMAL) return;
    if (reply.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION) require_open(reply.reply);
    throw Error("{}", amqp_error_string2(reply.library_error));
  }

  void connect(const amqp_connection_info& info, const std::string& ca_file) {
    const bool is_secure = info.ssl != 0;
    amqp_socket_t* socket =
        is_secure ? amqp_ssl_socket_new(connection_.get()) : amqp_tcp_socket_new(connection_.get());
    if (socket == nullptr) throw Error("cannot make a socket");
    if (is_secure) {
      const std::string certificates = ca_file.empty() ? system_certificates() : ca_file;
      if (amqp_ssl_socket_set_cacert(socket, certificates.c_str()) != AMQP_STATUS_OK)
        throw Error("cannot read certificates from {}", certificates);
      amqp_ssl_socket_set_verify_peer(socket, 1);
      amqp_ssl_socket_set_verify_hostname(socket, 1);
    }
    amqp_set_rpc_timeout(connection_.get(), &kConnectTimeout);
    const int status = amqp_socket_open_noblock(socket, info.host, info.port, &kConnectTimeout);
    if (status == AMQP_STATUS_SOCKET_ERROR) throw Error("the broker cannot be reached");
    if (status == AMQP_STATUS_SSL_CONNECTION_FAILED || status == AMQP_STATUS_SSL_PEER_VERIFY_FAILED)
      throw Error("the TLS handshake failed, or the broker's certificate is not trusted");
    require(status);
  }

  void publish(const Message& message, const std::string& routing_key) {
    const amqp_basic_properties_t properties{
        ._flags = AMQP_BASIC_CONTENT_TYPE_FLAG | AMQP_BASIC_DELIVERY_MODE_FLAG |
                  AMQP_BASIC_MESSAGE_ID_FLAG | AMQP_BASIC_TYPE_FLAG,
        .content_type = bytes_of("application/json"),
        .delivery_mode = AMQP_DELIVERY_PERSISTENT,
        .message_id = bytes_of(message.id),
        .type = bytes_of(message.type)};
    require(amqp_basic_publish(connection_.get(), kChannel, bytes_of(exchange_),
                               bytes_of(routing_key), /*mandatory=*/1, /*immediate=*/0, &properties,
                               bytes_of(message.body)));
  }

  void read_reply(Confirmations& batch) {
    amqp_maybe_release_buffers(connection_.get());
    amqp_frame_t frame{};
    require(amqp_simple_wait_frame(connection_.get(), &frame));
    if (frame.frame_type != AMQP_FRAME_METHOD) return;
    const amqp_method_t& method = frame.payload.method;
    require_open(method);
    if (method.id == AMQP_BASIC_RETURN_METHOD) mark_returned(batch);
    if (method.id == AMQP_BASIC_ACK_METHOD) confirm_up_to(batch, as<amqp_basic_ack_t>(method), "");
    if (method.id == AMQP_BASIC_NACK_METHOD)
      confirm_up_to(batch, as<amqp_basic_nack_t>(method),
                    "the broker refused it; is the queue full?");
  }

  void mark_returned(Confirmations& batch) {
    amqp_message_t returned{};
    require(amqp_read_message(connection_.get(), kChannel, &returned, 0));
    const auto found =
        std::ranges::find(batch.messages, text_in(returned.properties.message_id), &Message::id);
    amqp_destroy_message(&returned);
    if (found == batch.messages.end()) throw Error("the broker returned an unknown message");
    batch.failures[found - batch.messages.begin()] = "no queue takes it";
  }

  template <class Confirm>
  void confirm_up_to(Confirmations& batch, const Confirm& confirm, std::string_view failure) const {
    const uint64_t last = confirm.delivery_tag - published_ - 1;
    if (last >= batch.messages.size()) throw Error("the broker confirmed an unknown message");
    for (size_t index = confirm.multiple != 0 ? batch.first_open : last; index <= last; ++index) {
      if (!batch.is_answered[index] && !failure.empty()) batch.failures[index] = failure;
      batch.is_answered[index] = true;
    }
    while (batch.first_open < batch.messages.size() && batch.is_answered[batch.first_open])
      ++batch.first_open;
  }

  std::string exchange_;
  std::unique_ptr<std::remove_pointer_t<amqp_connection_state_t>, int (*)(amqp_connection_state_t)>
      connection_{amqp_new_connection(), amqp_destroy_connection};
  uint64_t published_ = 0;
  bool is_usable_ = false;
};

}  // namespace

std::unique_ptr<Publisher> amqp_publisher(const Destination& destination) {
  return std::make_unique<AmqpPublisher>(destination);
}

}  // namespace steward::notify
