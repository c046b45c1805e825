#include "core/http/client.h"

#include <random>
#include <thread>

#include "core/http/connection.h"
#include "core/http/credential.h"

namespace steward::http {
namespace {

Connection connection_to(const Address& address, std::string_view path, Milliseconds timeout) {
  // stewardd is inside the cluster, and a user's proxy must not see the credential.
  return {fmt::format("http://{}{}", address.text(), path),
          {.timeout = timeout,
           .connect_timeout = std::min<Milliseconds>(timeout, std::chrono::seconds(5)),
           .uses_proxy = false}};
}

std::string message_in(const Reply& reply) { return printable(truncate(trim(reply.body), 2000)); }

/// Nullopt if nothing accepts the connection.
std::optional<Reply> post_credential(const Address& address, const std::string& path,
                                     const std::string& credential, Milliseconds timeout) {
  try {
    return connection_to(address, path, timeout).post(credential, {"Content-Type: text/plain"});
  } catch (const CannotConnect&) {
    return std::nullopt;
  } catch (const Error& error) {
    throw Error(
        "no complete answer from stewardd at {}, so it may or may not have carried out the "
        "request: {}",
        address.text(), error.what());
  }
}

}  // namespace

std::optional<std::string> ask(const Address& address, const std::string& munge_socket,
                               const std::string& path, std::string_view request,
                               std::chrono::seconds timeout) {
  const auto post = [&] {
    return post_credential(address, path, sign(munge_socket, request), timeout);
  };
  const auto deadline = Clock::now() + timeout;
  std::optional<Reply> reply = post();
  // 503 means that stewardd is busy and has done nothing. A random delay spreads the retries out.
  while (reply && reply->status == 503 && Clock::now() < deadline) {
    std::this_thread::sleep_for(Milliseconds(100 + std::random_device()() % 900));
    reply = post();
  }
  if (!reply) return std::nullopt;
  if (reply->status == 200) return std::move(reply->body);
  if ((reply->status != 400 && reply->status != 401 && reply->status != 503) || reply->body.empty())
    throw Error("{} answered with HTTP status {}", address.text(), reply->status);
  throw Error("{}", message_in(*reply));
}

std::optional<std::string> health_problem_of(const Address& address, std::chrono::seconds timeout) {
  try {
    const Reply reply = connection_to(address, "/healthz", timeout).get();
    if (reply.status == 200) return "";
    return reply.status == 503 ? std::optional(message_in(reply)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace steward::http
