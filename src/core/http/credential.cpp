#include "core/http/credential.h"

#include <munge.h>

#include <cstdlib>
#include <memory>

#include "core/base/error.h"

namespace steward::http {
namespace {

/// With this prefix, a credential that was made for another service is not valid here.
constexpr std::string_view kPurpose = "steward request\n";

using Context = std::unique_ptr<munge_ctx, void (*)(munge_ctx_t)>;
using Buffer = std::unique_ptr<char, void (*)(void*)>;

Context context_for(const std::string& socket) {
  Context context(munge_ctx_create(), munge_ctx_destroy);
  if (!context) throw std::bad_alloc();
  if (!socket.empty()) munge_ctx_set(context.get(), MUNGE_OPT_SOCKET, socket.c_str());
  return context;
}

void require(munge_err_t result, const Context& context) {
  if (result == EMUNGE_SUCCESS) return;
  const char* detail = munge_ctx_strerror(context.get());
  throw Error("munge cannot authenticate you: {}",
              detail != nullptr ? detail : munge_strerror(result));
}

}  // namespace

std::string sign(const std::string& socket, std::string_view text) {
  const Context context = context_for(socket);
  const std::string payload = std::string(kPurpose).append(text);
  char* credential = nullptr;
  require(
      munge_encode(&credential, context.get(), payload.data(), static_cast<int>(payload.size())),
      context);
  return Buffer(credential, std::free).get();
}

Signed verify(const std::string& socket, const std::string& credential) {
  const Context context = context_for(socket);
  void* bytes = nullptr;
  int size = 0;
  uid_t uid = 0;
  const munge_err_t result =
      munge_decode(credential.c_str(), context.get(), &bytes, &size, &uid, nullptr);
  const Buffer owned(static_cast<char*>(bytes), std::free);
  require(result, context);
  const std::string_view payload(owned.get(), size);
  if (!payload.starts_with(kPurpose)) throw Error("that credential was not made for stewardd");
  return {uid, std::string(payload.substr(kPurpose.size()))};
}

}  // namespace steward::http
