#include "core/http/client.h"

#include <random>
#include <thread>

#include "core/http/page.h"
#include "core/os/unix_users.h"

namespace steward::http {
namespace {

using namespace std::chrono_literals;

/// A frozen process still accepts connections, so it is asked a quick question first.
constexpr Milliseconds kProbeTimeout = 2s;
constexpr Milliseconds kLongestTakeover = 40s;

std::string message_in(const Reply& reply) { return printable(truncate(trim(reply.body), 2000)); }

/// A refusal that stewardd has signed may have several lines.
std::string refusal_in(const Reply& reply) {
  Strings lines;
  for (const std::string_view line : split(reply.body, "\n")) lines.push_back(printable(line));
  return join(lines, "\n");
}

std::string_view place_in(std::string_view url) { return url.substr(url.find("//") + 2); }

}  // namespace

/// One round over all the URLs.
struct Client::Attempt {
  const std::string& path;
  std::string_view request;
  Milliseconds timeout;

  std::optional<std::string> answer;
  bool is_busy = false;
  std::string standby;  ///< A standby's message.
  std::string lost;     ///< Why a request that was sent got no signed reply.
};

Connection Client::connect(const std::string& url, Milliseconds timeout) const {
  // stewardd is inside the cluster, and a user's proxy must not see the credential.
  return {url,
          {.timeout = timeout,
           .connect_timeout = std::min(timeout, options_.connect_timeout),
           .uses_proxy = false,
           .ca_file = options_.ca_file}};
}

/// Nullopt if there is no reply.
std::optional<Reply> Client::get(const std::string& url, Milliseconds timeout) const {
  try {
    return connect(url, timeout).get();
  } catch (const BadCertificate& error) {
    throw Error("cannot trust {}: {}", url, error.what());
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string Client::verified_body(const std::string& url, const std::string& request,
                                  Reply reply) const {
  // Without the same key, stewardd cannot sign anything that we could check.
  if (reply.status == 401) throw NoReply("{}", message_in(reply));
  if (reply.status != 200 && reply.status != 400)
    throw NoReply("{} answered with HTTP status {}", place_in(url), reply.status);
  try {
    const uint32_t uid = SignedReply{request, reply.status, reply.body}.verify(
        *options_.authenticator, reply.signature);
    if (!contains(options_.trusted_uids, uid))
      throw Error(
          "it is signed by user {0}. If stewardd runs as that user, set 'service.user: {0}'",
          user_name_or_number(uid));
  } catch (const Error& error) {
    throw NoReply("the reply from {} is not provably from stewardd: {}", place_in(url),
                  error.what());
  }
  if (reply.status == 400) throw Error("{}", refusal_in(reply));
  return std::move(reply.body);
}

void Client::try_one(const std::string& url, Attempt& attempt) const {
  if (options_.urls.size() > 1) {
    const auto role = get(url + kLeaderPath, std::min(attempt.timeout / 2, kProbeTimeout));
    if (role && role->status == kStandingBy) attempt.standby = message_in(*role);
    if (!role || role->status != 200) return;
  }
  const std::string credential = sign_request(*options_.authenticator, attempt.request);
  Reply reply;
  try {
    reply =
        connect(url + attempt.path, attempt.timeout).post(credential, {"Content-Type: text/plain"});
  } catch (const BadCertificate& error) {
    throw Error("cannot trust {}: {}", url, error.what());
  } catch (const CannotConnect&) {
    return;
  } catch (const Error& error) {
    attempt.lost = fmt::format(
        "no complete answer from stewardd at {}, so it may or may not have carried out the "
        "request: {}",
        place_in(url), error.what());
    return;
  }
  if (reply.status == kStandingBy) {
    // A leader that loses its database during a commit answers this too.
    attempt.lost = attempt.standby = message_in(reply);
  } else if (reply.status == 503) {
    attempt.lost = message_in(reply);
    attempt.is_busy = true;
  } else {
    attempt.answer = verified_body(url, credential, std::move(reply));
  }
}

std::optional<std::string> Client::try_to_ask(const std::string& path, std::string_view request,
                                              std::chrono::seconds timeout) const {
  const Clock::time_point began = Clock::now();
  std::string lost;
  std::optional<Clock::time_point> takeover_ends;
  while (true) {
    Attempt attempt{path, request, timeout};
    for (const std::string& url : options_.urls) {
      try_one(url, attempt);
      if (attempt.answer) return std::move(attempt.answer);
    }
    if (!attempt.lost.empty()) lost = attempt.lost;
    if (!attempt.standby.empty() && !takeover_ends) takeover_ends = Clock::now() + kLongestTakeover;
    const bool may_come = attempt.is_busy || (takeover_ends && Clock::now() < *takeover_ends);
    if (!may_come || Clock::now() > began + timeout) {
      if (!lost.empty()) throw NoReply("{}", lost);
      if (attempt.standby.empty()) return std::nullopt;
      throw Error("{}", attempt.standby);
    }
    // A random delay spreads the retries out.
    std::this_thread::sleep_for(Milliseconds(100 + std::random_device()() % 900));
  }
}

std::string Client::ask(const std::string& path, std::string_view request,
                        std::chrono::seconds timeout) const {
  std::optional<std::string> answer = try_to_ask(path, request, timeout);
  if (!answer) throw Error("stewardd does not answer at {}", places());
  return *std::move(answer);
}

std::optional<std::string> Client::health_problem(std::chrono::seconds timeout) const {
  std::optional<std::string> problem;
  for (const std::string& url : options_.urls) {
    const auto role = get(url + kLeaderPath, timeout);
    if (role && role->status == kStandingBy) problem = "no stewardd leads; " + message_in(*role);
    const auto reply = role && role->status == 200 ? get(url + "/healthz", timeout) : std::nullopt;
    if (reply) return reply->status == 200 ? "" : message_in(*reply);
  }
  return problem;
}

std::string Client::leader_url() const {
  for (const std::string& url : options_.urls) {
    if (const auto role = get(url + kLeaderPath, kProbeTimeout); role && role->status == 200)
      return url;
  }
  throw Error("stewardd does not answer at {}", places());
}

std::string Client::places() const {
  std::vector<std::string_view> all;
  for (const std::string& url : options_.urls) {
    if (!contains(all, place_in(url))) all.push_back(place_in(url));
  }
  return join(all, " or ");
}

}  // namespace steward::http
