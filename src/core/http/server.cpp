#include "core/http/server.h"

#include <microhttpd.h>
#include <sys/socket.h>

#include <array>

#include "core/base/error.h"
#include "core/base/gzip.h"
#include "core/base/log.h"
#include "core/http/certificate.h"
#include "core/http/listener.h"
#include "core/os/addresses.h"

namespace steward::http {
namespace {

constexpr int kMostSignedRequests = 256;
constexpr const char* kTlsVersions = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";

constexpr auto kHeaders = std::to_array<std::pair<const char*, const char*>>({
    {"Cache-Control", "no-store"},
    {"Connection", "close"},
    {"Content-Security-Policy",
     "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "object-src 'none'; require-trusted-types-for 'script'"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
});

int socket_of(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

bool is_worth_compressing(MHD_Connection* connection, const Page& page) {
  const char* accepted =
      MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept-Encoding");
  return accepted != nullptr && contains(split(accepted, ", "), "gzip") &&
         page.body->size() > 1024 && page.signature.empty();
}

using Body = std::shared_ptr<const std::string>;

/// A body that many requests share is compressed once.
Body compressed(const Body& body) {
  if (body.use_count() == 1) return std::make_shared<std::string>(gzip(*body));
  static std::mutex mutex;
  static std::map<std::weak_ptr<const std::string>, Body, std::owner_less<>> known;
  const std::lock_guard lock(mutex);
  std::erase_if(known, [](const auto& entry) { return entry.first.expired(); });
  Body& result = known[body];
  if (!result) result = std::make_shared<std::string>(gzip(*body));
  return result;
}

MHD_Result send(MHD_Connection* connection, Page page) {
  const bool is_compressed = is_worth_compressing(connection, page);
  if (is_compressed) page.body = compressed(page.body);
  MHD_Response* response = MHD_create_response_from_callback(
      page.body->size(), 64 << 10,
      [](void* body, uint64_t offset, char* buffer, size_t room) {
        return static_cast<ssize_t>((*static_cast<Body*>(body))->copy(buffer, room, offset));
      },
      new Body(page.body), [](void* body) { delete static_cast<Body*>(body); });
  if (response == nullptr) return MHD_NO;
  MHD_add_response_header(response, "Content-Type", page.type);
  for (const auto& [name, value] : kHeaders) MHD_add_response_header(response, name, value);
  if (is_compressed) MHD_add_response_header(response, "Content-Encoding", "gzip");
  if (!page.signature.empty())
    MHD_add_response_header(response, kSignatureHeader, page.signature.c_str());
  const MHD_Result result = MHD_queue_response(connection, page.status, response);
  MHD_destroy_response(response);
  return result;
}

PageRequest page_request(MHD_Connection* connection, const char* path) {
  PageRequest request{path};
  MHD_get_connection_values(
      connection, MHD_GET_ARGUMENT_KIND,
      [](void* into, MHD_ValueKind /*kind*/, const char* name, const char* value) {
        static_cast<PageRequest*>(into)->query[name] = value == nullptr ? "" : value;
        return MHD_YES;
      },
      &request);
  MHD_get_connection_values(
      connection, MHD_HEADER_KIND,
      [](void* into, MHD_ValueKind /*kind*/, const char* name, const char* value) {
        const auto [header, is_new] =
            static_cast<PageRequest*>(into)->headers.try_emplace(lowercase(name));
        header->second.append(is_new ? "" : ", ").append(value == nullptr ? "" : value);
        return MHD_YES;
      },
      &request);
  return request;
}

uint32_t peer_uid_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  checked(getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size), "cannot identify the client");
  return peer.uid;
}

bool is_too_large(MHD_Connection* connection) {
  const char* length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
  return length != nullptr && parse_number(length) > Server::kLargestRequest;
}

}  // namespace

struct Server::Callbacks {
  /// Each connection has a string, which collects the body of its request.
  static void on_connection(void* server, MHD_Connection* connection, void** body,
                            MHD_ConnectionNotificationCode event) {
    Connections& connections = static_cast<Server*>(server)->connections_;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
      *body = new std::string;
      connections.opened(socket_of(connection));
    } else {
      connections.closed(socket_of(connection));
      delete static_cast<std::string*>(*body);
    }
  }

  static Page answer(Server& server, MHD_Connection* connection, const char* path,
                     std::string_view method, const std::string& body) {
    // Monitoring expects 503 from a service that is not available.
    if (const std::string cause = server.options_.why_standing_by(); !cause.empty())
      return Page::text(
          method == "POST" || path == std::string_view(kLeaderPath) ? kStandingBy : 503, cause);
    if (path == std::string_view(kLeaderPath)) return Page::text(200, "leader");
    if (method == "POST" && server.signed_.contains(path))
      return server.answer_signed(path, body, peer_address(socket_of(connection)));
    PageRequest request = page_request(connection, path);
    if (!server.options_.socket.empty()) request.peer_uid = peer_uid_of(socket_of(connection));
    if (method == "GET" || method == "HEAD") return server.get_(request);
    if (method != "POST" || !server.post_) return Page::only_get();
    request.is_post = true;
    request.body = body;
    return server.post_(request);
  }

  /// Called with the headers, with each piece of the body, and once more at its end.
  static MHD_Result on_request(void* context, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* piece,
                               size_t* size, void** has_begun) {
    Server& server = *static_cast<Server*>(context);
    try {
      if (std::exchange(*has_begun, context) == nullptr)
        return is_too_large(connection)
                   ? send(connection, Page::text(413, "The request is too large"))
                   : MHD_YES;
      auto& body = *static_cast<std::string*>(
          MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context);
      if (*size > 0)
        return body.append(piece, std::exchange(*size, 0)).size() <= kLargestRequest ? MHD_YES
                                                                                     : MHD_NO;
      server.connections_.request_received(socket_of(connection));
      Page page = answer(server, connection, path, method, body);
      server.connections_.reply_ready(socket_of(connection));
      return send(connection, std::move(page));
    } catch (const std::exception& error) {
      log::error("cannot answer a request: {}", error.what());
      server.connections_.reply_ready(socket_of(connection));
      return send(connection, Page::text(500, "The request failed; stewardd's log says why"));
    }
  }
};

Server::Server(Options options)
    : options_(std::move(options)),
      listener_(options_.socket.empty() ? listen_on(options_.address)
                                        : listen_on_unix_socket(options_.socket)) {}

Server::~Server() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

void Server::on_signed(const std::string& path, std::function<std::string(const Signed&)> handler) {
  signed_[path] = std::move(handler);
}

Page Server::run_handler(const std::string& path, const Signed& request) {
  signed_slots_.acquire();
  const std::shared_ptr<void> release(nullptr, [this](void*) { signed_slots_.release(); });
  try {
    return Page::json(signed_.at(path)(request));
  } catch (const std::exception& error) {
    // The client then repeats the request at the next leader.
    const std::string cause = options_.why_standing_by();
    return cause.empty() ? Page::text(400, error.what()) : Page::text(kStandingBy, cause);
  }
}

Page Server::answer_signed(const std::string& path, const std::string& credential,
                           std::string sender) {
  const std::shared_ptr<void> leave(nullptr, [this](void*) { --signed_requests_; });
  if (++signed_requests_ > kMostSignedRequests)
    return Page::text(503, "stewardd is busy, and has done nothing; try again");
  Signed request{};
  try {
    request = verify_request(*options_.authenticator, credential);
  } catch (const Error& error) {
    return Page::text(401, error.what());
  }
  request.sender = std::move(sender);
  Page page = run_handler(path, request);
  page.signature = SignedReply{credential, page.status, *page.body}.sign(*options_.authenticator);
  return page;
}

void Server::start() {
  // This allows for requests that are being handled, and for closed connections whose thread has
  // not ended yet.
  constexpr unsigned kMostThreads =
      Connections::kMostInBurst + kMostSignedRequests + Connections::kMost;
  std::vector<MHD_OptionItem> tls;
  if (options_.uses_tls) {
    tls = {{MHD_OPTION_HTTPS_CERT_CALLBACK, 0, certificate_callback()},
           {MHD_OPTION_HTTPS_PRIORITIES, 0, const_cast<char*>(kTlsVersions)}};
  }
  tls.push_back({MHD_OPTION_END, 0, nullptr});
  daemon_ = MHD_start_daemon(
      MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
          (options_.uses_tls ? MHD_USE_TLS : MHD_NO_FLAG),
      0, nullptr, nullptr, Callbacks::on_request, this, MHD_OPTION_LISTEN_SOCKET, listener_.get(),
      MHD_OPTION_CONNECTION_LIMIT, kMostThreads, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
      size_t{32} << 10, MHD_OPTION_THREAD_STACK_SIZE, size_t{2} << 20, MHD_OPTION_NOTIFY_CONNECTION,
      Callbacks::on_connection, this, MHD_OPTION_ARRAY, tls.data(), MHD_OPTION_END);
  if (daemon_ == nullptr) throw Error("cannot start the HTTP server");
  listener_.release();
}

}  // namespace steward::http
