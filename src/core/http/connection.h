#pragma once

#include <memory>

#include "core/base/duration.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace steward::http {

/// No connection was made, so the server cannot have acted on the request.
struct CannotConnect : Error {
  using Error::Error;
};

/// The same, because the server's certificate is not valid.
struct BadCertificate : CannotConnect {
  using CannotConnect::CannotConnect;
};

struct Reply {
  long status = 0;
  std::string body;
  std::string signature;  ///< The value of kSignatureHeader.
};

/// A client's connection to one URL, which stays open between requests. It verifies certificates
/// and follows no redirect. A request that gets no reply throws.
class Connection {
 public:
  struct Options {
    Milliseconds timeout{0};          ///< For each request as a whole.
    Milliseconds connect_timeout{0};  ///< 0 if only `timeout` applies.
    size_t largest_reply = SIZE_MAX;  ///< The rest of a longer body is dropped.
    bool uses_proxy = true;           ///< The one that `http_proxy` or `https_proxy` names.
    std::string ca_file;              ///< Empty for the system's certificates.
  };

  Connection(const std::string& url, const Options& options);
  ~Connection();

  /// Removes the user name from the URL and returns it. With a user name in the URL, libcurl
  /// would ignore the password of log_in().
  std::string take_user_from_url();
  void log_in(const std::string& user, const std::string& password);

  Reply get();
  Reply post(const std::string& body, Strings headers);
  /// Connects and sends nothing. No request can be made afterwards.
  void connect_only();

 private:
  struct Handle;
  std::unique_ptr<Handle> handle_;
};

}  // namespace steward::http
