#include "service/server.h"

#include <httplib.h>

namespace steward::service {

Server::Server(const Address& address, std::string munge_socket)
    : munge_socket_(std::move(munge_socket)), http_(std::make_unique<httplib::Server>()) {
  http_->set_payload_max_length(kLargestRequest);
  http_->set_read_timeout(2);
  http_->set_keep_alive_max_count(1);
  http_->set_tcp_nodelay(true);
  // The library's own choice, SO_REUSEPORT, would let a second server share the port.
  http_->set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  errno = EADDRNOTAVAIL;
  checked(http_->bind_to_port(address.host, address.port) ? 0 : -1, "cannot listen on",
          address.text());
}

Server::~Server() {
  if (!thread_.joinable()) return;
  http_->stop();
  thread_.join();
}

void Server::on_signed(const std::string& path, std::function<std::string(const Signed&)> handler) {
  http_->Post(path, [this, handler = std::move(handler)](const httplib::Request& request,
                                                         httplib::Response& response) {
    try {
      response.status = 401;
      const Signed asked = verify(munge_socket_, request.body);
      response.status = 400;
      response.set_content(handler(asked), "application/json");
      response.status = 200;
    } catch (const std::exception& error) {
      response.set_content(error.what(), "text/plain; charset=utf-8");
    }
  });
}

void Server::start() {
  thread_ = std::thread([this] { http_->listen_after_bind(); });
  // Before that, stop() would do nothing.
  while (!http_->is_running()) std::this_thread::yield();
}

}  // namespace steward::service
