#include "core/http/credential.h"

#include <munge.h>
#include <openssl/sha.h>

#include <array>
#include <cstdlib>

#include "core/base/error.h"
#include "core/base/text.h"

namespace steward::http {
namespace {

/// With these prefixes, a credential that was made for another purpose is not valid here.
constexpr std::string_view kRequestPurpose = "steward request\n";
constexpr std::string_view kReplyPurpose = "steward reply\n";

class Munge final : public Authenticator {
 public:
  explicit Munge(std::string socket) : socket_(std::move(socket)) {}

  std::string sign(std::string_view text) override {
    const Context context = new_context();
    char* credential = nullptr;
    require(munge_encode(&credential, context.get(), text.data(), static_cast<int>(text.size())),
            context);
    return Buffer(credential, std::free).get();
  }

  Signed verify(const std::string& credential) override {
    const Context context = new_context();
    void* bytes = nullptr;
    int size = 0;
    uid_t uid = 0;
    const munge_err_t result =
        munge_decode(credential.c_str(), context.get(), &bytes, &size, &uid, nullptr);
    const Buffer owned(static_cast<char*>(bytes), std::free);
    require(result, context);
    return {uid, std::string(std::string_view(owned.get(), size))};
  }

 private:
  using Context = std::unique_ptr<munge_ctx, void (*)(munge_ctx_t)>;
  using Buffer = std::unique_ptr<char, void (*)(void*)>;

  Context new_context() const {
    Context context(munge_ctx_create(), munge_ctx_destroy);
    if (!context) throw std::bad_alloc();
    if (!socket_.empty()) munge_ctx_set(context.get(), MUNGE_OPT_SOCKET, socket_.c_str());
    return context;
  }

  static void require(munge_err_t result, const Context& context) {
    if (result == EMUNGE_SUCCESS) return;
    const char* detail = munge_ctx_strerror(context.get());
    throw Error("munge cannot authenticate you: {}",
                detail != nullptr ? detail : munge_strerror(result));
  }

  std::string socket_;
};

const unsigned char* bytes_in(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string text_to_sign(const SignedReply& reply) {
  return fmt::format("{}{} {} {}", kReplyPurpose, sha256(reply.request), reply.status,
                     sha256(reply.body));
}

}  // namespace

std::string sha256(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (SHA256(bytes_in(text), text.size(), digest.data()) == nullptr)
    throw Error("OpenSSL cannot compute SHA-256");
  std::string digits;
  for (const unsigned char byte : digest) digits += fmt::format("{:02x}", byte);
  return digits;
}

std::shared_ptr<Authenticator> munge_authenticator(std::string socket) {
  return std::make_shared<Munge>(std::move(socket));
}

std::string sign_request(Authenticator& authenticator, std::string_view text) {
  return authenticator.sign(std::string(kRequestPurpose).append(text));
}

Signed verify_request(Authenticator& authenticator, const std::string& credential) {
  Signed request = authenticator.verify(credential);
  if (!request.text.starts_with(kRequestPurpose))
    throw Error("that credential was not made for stewardd");
  request.text.erase(0, kRequestPurpose.size());
  return request;
}

std::string SignedReply::sign(Authenticator& authenticator) const {
  return authenticator.sign(text_to_sign(*this));
}

uint32_t SignedReply::verify(Authenticator& authenticator, const std::string& signature) const {
  if (signature.empty()) throw Error("it has no signature");
  const Signed found = authenticator.verify(signature);
  if (found.text != text_to_sign(*this)) throw Error("its signature is for another reply");
  return found.uid;
}

}  // namespace steward::http
