#include "core/http/client.h"

#include <httplib.h>

#include <random>
#include <thread>

#include "core/http/credential.h"

namespace steward::service {
namespace {

httplib::Client client_for(const Address& address, std::chrono::seconds patience) {
  httplib::Client client(address.host, address.port);
  client.set_connection_timeout(std::min(patience, std::chrono::seconds(5)));
  client.set_read_timeout(patience);
  client.set_tcp_nodelay(true);
  return client;
}

std::string words_of(const httplib::Response& reply) {
  return printable(truncate(trim(reply.body), 2000));
}

}  // namespace

std::optional<std::string> ask(const Address& address, const std::string& munge_socket,
                               const std::string& path, std::string_view request,
                               std::chrono::seconds patience) {
  const auto post = [&] {
    return client_for(address, patience).Post(path, sign(munge_socket, request), "text/plain");
  };
  const auto deadline = Clock::now() + patience;
  httplib::Result reply = post();
  // stewardd is busy, and has done nothing. Clients pause for different times, so that they spread.
  while (reply && reply->status == 503 && Clock::now() < deadline) {
    std::this_thread::sleep_for(Milliseconds(100 + std::random_device()() % 900));
    reply = post();
  }
  if (!reply) {
    if (reply.error() == httplib::Error::Connection ||
        reply.error() == httplib::Error::ConnectionTimeout)
      return std::nullopt;
    throw Error("stewardd at {} broke off, and may or may not have done what was asked",
                address.text());
  }
  if (reply->status == 200) return reply->body;
  if ((reply->status != 400 && reply->status != 401 && reply->status != 503) || reply->body.empty())
    throw Error("{} answered with HTTP status {}", address.text(), reply->status);
  throw Error("{}", words_of(*reply));
}

std::optional<std::string> complaint_of(const Address& address, std::chrono::seconds patience) {
  const httplib::Result reply = client_for(address, patience).Get("/healthz");
  if (!reply || (reply->status != 200 && reply->status != 503)) return std::nullopt;
  return reply->status == 200 ? "" : words_of(*reply);
}

}  // namespace steward::service
