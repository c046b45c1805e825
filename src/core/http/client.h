#pragma once

#include <optional>

#include "core/http/connection.h"
#include "core/http/credential.h"

namespace steward::http {

/// The request was sent, and no signed reply tells whether stewardd has carried it out.
struct NoReply : Error {
  using Error::Error;
};

/// How a command asks its cluster's stewardd. It finds the one that leads, and waits while a
/// standby takes over. It may send a request twice, so each request must be safe to repeat.
class Client {
 public:
  struct Options {
    Strings urls;  ///< Where a stewardd may be, as `http://host:port`, in the order to try them.
    std::string ca_file;
    std::vector<uint32_t> trusted_uids;  ///< The users that may sign a reply.
    std::shared_ptr<Authenticator> authenticator;
    Milliseconds connect_timeout = std::chrono::seconds(5);
  };
  explicit Client(Options options) : options_(std::move(options)) {}

  /// Sends a request that is signed as this user. Nullopt if nothing accepts the connection, in
  /// which case nothing was done. Throws if stewardd refuses, or the reply is not from stewardd.
  std::optional<std::string> try_to_ask(const std::string& path, std::string_view request,
                                        std::chrono::seconds timeout) const;
  /// The same, but it throws if nothing accepts the connection.
  std::string ask(const std::string& path, std::string_view request,
                  std::chrono::seconds timeout) const;

  /// The problem that the leader's /healthz reports, which is empty if there is none. Without a
  /// leader it is a standby's. Nullopt if no stewardd answers.
  std::optional<std::string> health_problem(std::chrono::seconds timeout) const;

  /// Throws if no stewardd leads.
  std::string leader_url() const;

  /// A client for the same places that takes a reply only from one of these users.
  Client trusting_only(std::vector<uint32_t> uids) const {
    Client copy = *this;
    copy.options_.trusted_uids = std::move(uids);
    return copy;
  }

  /// The hosts and ports, for messages.
  std::string places() const;

 private:
  struct Attempt;
  void try_one(const std::string& url, Attempt& attempt) const;
  Connection connect(const std::string& url, Milliseconds timeout) const;
  std::optional<Reply> get(const std::string& url, Milliseconds timeout) const;
  std::string verified_body(const std::string& url, const std::string& request, Reply reply) const;

  Options options_;
};

}  // namespace steward::http
