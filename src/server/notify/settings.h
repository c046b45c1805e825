#pragma once

#include <array>
#include <set>

#include "server/notify/destination.h"

namespace steward::notify {

/// The first four have their own recipients. The others are for administrators.
enum class Topic : uint8_t { job, budget, invoice, waste, stewardd, policy, health, drain, fleet };
inline constexpr std::array<std::string_view, 9> kTopicNames{
    "job", "budget", "invoice", "waste", "stewardd", "policy", "health", "drain", "fleet"};

inline std::string name_of(Topic topic) {
  return std::string(kTopicNames[static_cast<size_t>(topic)]);
}

/// An item of `notify.destinations`.
struct Route {
  enum class Type : uint8_t { mail, chat, webhook, amqp };
  static constexpr std::string_view kKeyPrefix = "notify.destinations.";

  std::string name;
  Type type = Type::mail;
  std::set<Topic> topics;
  Destination server;
  std::string url_file;  ///< In place of `server.url`, if that is a secret.

  // For mail.
  std::string from;
  Strings to;  ///< The administrators.
  std::string domain;
  std::string user;
  bool needs_tls = true;

  /// Its name in the outbox and in messages.
  std::string key() const { return std::string(kKeyPrefix) + name; }
};

/// The `notify` section of steward.yaml.
struct Settings {
  std::vector<Route> routes;
  Milliseconds interval{0};
  Milliseconds node_delay{0};
  Milliseconds problem_delay{0};

  /// Nullopt if there is no such section.
  static std::optional<Settings> read(ConfigFiles& files);

  bool sends(Topic topic) const;
  bool mails(Topic topic) const;
};

}  // namespace steward::notify
