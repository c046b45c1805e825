#pragma once

#include <map>
#include <mutex>

#include "core/base/text.h"
#include "core/base/time_source.h"
#include "core/store/store.h"

namespace steward::portal {

/// Who is logged in. A session outlasts a restart and a failover, and a link does not. Any thread
/// may call this.
class Sessions {
 public:
  static constexpr int64_t kSecondsOfALink = 60;
  static constexpr int64_t kSecondsOfASession = 12 * 3600;
  /// Of each kind. One more replaces the user's oldest.
  static constexpr size_t kMostForAUser = 20;

  Sessions(StoreWriter& writer, const TimeSource& time) : writer_(writer), time_(time) {}

  /// Returns the secret of a login link.
  std::string make_link(uint32_t uid);
  /// Returns the link's user, once.
  std::optional<uint32_t> use_link(std::string_view secret);

  /// Returns the token.
  std::string begin(uint32_t uid);
  std::optional<uint32_t> user_of(std::string_view token);
  void end(std::string_view token);

 private:
  struct Holder {
    uint32_t uid;
    UnixTime expires;
  };
  using ByDigest = std::map<std::string, Holder>;

  /// Returns the digests that have expired, or that must go so that the user can have one more.
  Strings surplus(const ByDigest& all, uint32_t uid) const;
  ByDigest& sessions();

  StoreWriter& writer_;
  const TimeSource& time_;
  std::mutex mutex_;
  ByDigest links_;
  std::optional<ByDigest> sessions_;
};

}  // namespace steward::portal
