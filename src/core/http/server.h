#pragma once

#include <atomic>
#include <functional>
#include <semaphore>

#include "core/config/address.h"
#include "core/http/connections.h"
#include "core/http/credential.h"
#include "core/http/page.h"
#include "core/os/file.h"

struct MHD_Daemon;

namespace steward::http {

/// stewardd's HTTP server. Each connection has a thread, and makes one request.
class Server {
 public:
  static constexpr size_t kLargestRequest = 64 << 10;

  struct Options {
    Address address;
    bool uses_tls = false;  ///< Call use_certificate() first.
    std::shared_ptr<Authenticator> authenticator;
    /// Why this stewardd does not lead; empty while it does. Until then it answers nothing else.
    std::function<std::string()> why_standing_by = [] { return ""; };
    /// The path of a Unix socket, which replaces `address`. Any local user may connect to it.
    std::string socket;
  };

  /// Binds the port, but answers no request before start().
  explicit Server(Options options);
  ~Server();

  /// For a POST whose body is a credential. The handler returns JSON, or throws an Error for
  /// the client to show.
  void on_signed(const std::string& path, std::function<std::string(const Signed&)> handler);
  /// For any GET or HEAD, from anyone.
  void on_get(std::function<Page(const PageRequest&)> handler) { get_ = std::move(handler); }
  /// For any other POST.
  void on_post(std::function<Page(const PageRequest&)> handler) { post_ = std::move(handler); }
  void start();

 private:
  struct Callbacks;
  Page run_handler(const std::string& path, const Signed& request);
  Page answer_signed(const std::string& path, const std::string& credential, std::string sender);

  Options options_;
  Fd listener_;
  std::map<std::string, std::function<std::string(const Signed&)>> signed_;
  std::function<Page(const PageRequest&)> get_;
  std::function<Page(const PageRequest&)> post_;
  /// Signed requests may be slow and large, and must not take all the connections.
  std::counting_semaphore<> signed_slots_{8};
  std::atomic<int> signed_requests_ = 0;
  Connections connections_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace steward::http
