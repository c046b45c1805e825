#pragma once

#include <cstdint>
#include <memory>
#include <string>

// A request travels inside a credential of the cluster's own authentication. So it cannot be
// changed, sent twice, or sent in another user's name. A reply comes with a credential that holds
// its digest.
namespace steward::http {

struct Signed {
  uint32_t uid;
  std::string text;
  std::string sender;  ///< The numeric address from which a request came.
};

/// Both functions throw if the authentication service refuses. Any thread may call them.
class Authenticator {
 public:
  virtual ~Authenticator() = default;
  /// Signs as the user of this process.
  virtual std::string sign(std::string_view text) = 0;
  /// Accepts each credential only once.
  virtual Signed verify(const std::string& credential) = 0;
};

/// An empty `socket` means munged's default.
std::shared_ptr<Authenticator> munge_authenticator(std::string socket);

/// In hexadecimal.
std::string sha256(std::string_view text);

std::string sign_request(Authenticator& authenticator, std::string_view text);
Signed verify_request(Authenticator& authenticator, const std::string& credential);

inline constexpr const char* kSignatureHeader = "Steward-Signature";

/// With the request's credential in it, a signature is valid for no other request.
struct SignedReply {
  std::string_view request;
  long status;
  std::string_view body;

  std::string sign(Authenticator& authenticator) const;
  /// Returns the uid that has signed this reply.
  uint32_t verify(Authenticator& authenticator, const std::string& signature) const;
};

}  // namespace steward::http
