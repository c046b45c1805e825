#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "service/credential.h"
#include "service/settings.h"

namespace httplib {
class Server;
}

namespace steward::service {

/// stewardd's HTTP server.
class Server {
 public:
  static constexpr size_t kLargestRequest = 64 << 10;

  /// Takes the port, but answers nobody before start().
  Server(const Address& address, std::string munge_socket);
  ~Server();

  /// For a POST whose body is a munge credential. The handler returns JSON, or throws an Error for
  /// the client to show. It is called from several threads.
  void on_signed(const std::string& path, std::function<std::string(const Signed&)> handler);
  void start();

 private:
  std::string munge_socket_;
  std::unique_ptr<httplib::Server> http_;
  std::thread thread_;
};

}  // namespace steward::service
