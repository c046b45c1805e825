#include "slurm/auth/authenticator.h"

#include <mutex>
#include <set>

#include "core/base/base64.h"
#include "core/base/json.h"
#include "core/os/random.h"
#include "slurm/api/calls.h"
#include "slurm/api/installation.h"

#if STEWARD_SLURM_FROM(23, 11)
// libslurm exports these, and has no public header for them. Before 25.05 they lack the last
// parameter, and a C function ignores an extra argument.
extern "C" char* sack_create(uid_t reader, const void* data, int size, const char* cluster);
extern "C" int sack_verify(const char* token, const char* cluster);
#endif

namespace steward::slurm {
namespace {

#if STEWARD_SLURM_FROM(23, 11)
/// auth/slurm. The local slurmd, sackd or slurmctld makes a JSON Web Token that names the calling
/// user, and checks such tokens. Steward never reads the cluster's key.
class Sack final : public http::Authenticator {
 public:
  explicit Sack(std::string cluster) : cluster_(std::move(cluster)) {}

  std::string sign(std::string_view text) override {
    constexpr auto kAnyReader = static_cast<uid_t>(-1);
    const std::string data = fmt::format("{}\n{}", random_token(), text);
    char* token =
        sack_create(kAnyReader, data.data(), static_cast<int>(data.size()), cluster_.c_str());
    if (token == nullptr)
      throw Error("auth/slurm cannot authenticate you: is sackd or slurmd running on this host?");
    std::string credential = token;
    release(token);
    return credential;
  }

  http::Signed verify(const std::string& credential) override {
    const std::vector<std::string_view> parts = fields_of(credential, '.');
    if (parts.size() != 3 || printable(credential) != credential ||
        sack_verify(credential.c_str(), cluster_.c_str()) != SLURM_SUCCESS) {
      throw Error(
          "auth/slurm does not accept the credential: compare the two hosts' slurm.key and "
          "clocks, and check that sackd, slurmd or slurmctld runs on both");
    }
    return read_json(from_base64(parts[1]), [&](const Json& claims) {
      const std::string data = from_base64(claims.value("payload", ""));
      const size_t end = data.find('\n');
      if (end == std::string::npos) throw Error("that credential was not made for stewardd");
      require_first_use(data.substr(0, end), claims.at("exp"));
      return http::Signed{claims.at("uid"), data.substr(end + 1)};
    });
  }

 private:
  /// Unlike munge, Slurm accepts a token any number of times until it expires.
  void require_first_use(const std::string& nonce, UnixTime expires) {
    const std::lock_guard lock(mutex_);
    const UnixTime now = unix_time();
    while (!used_.empty() && used_.begin()->first < now) used_.erase(used_.begin());
    if (expires < now || !used_.emplace(expires, truncate(nonce, 64)).second)
      throw Error("that credential has been used before");
  }

  std::string cluster_;
  std::mutex mutex_;
  std::set<std::pair<UnixTime, std::string>> used_;
};
#endif

}  // namespace

std::shared_ptr<http::Authenticator> authenticator_for(
    [[maybe_unused]] std::string_view auth_type, std::string_view auth_info,
    [[maybe_unused]] const std::string& cluster) {
#if STEWARD_SLURM_FROM(23, 11)
  if (is_auth_slurm(auth_type)) return std::make_shared<Sack>(cluster);
#endif
  return http::munge_authenticator(munge_socket_in(auth_info));
}

std::shared_ptr<http::Authenticator> authenticator() {
  start_client();
  static const std::shared_ptr<http::Authenticator> kShared = authenticator_for(
      to_text(slurm_conf.authtype), to_text(slurm_conf.authinfo), to_text(slurm_conf.cluster_name));
  return kShared;
}

}  // namespace steward::slurm
