#include "slurm/controller.h"

#include "base/text.h"
#include "slurm/internals.h"

namespace steward::slurm {
namespace {

/// The records hold pointers into Slurm's cache, which slurmdbd may change once this is let go.
/// Holding it also keeps Slurm from asking slurmdbd for a list that it lacks.
class AccountingCache {
 public:
  AccountingCache() { slurm_.assoc_mgr_lock(&locks_); }
  ~AccountingCache() { slurm_.assoc_mgr_unlock(&locks_); }
  AccountingCache(const AccountingCache&) = delete;
  AccountingCache& operator=(const AccountingCache&) = delete;

  std::string default_account(uint32_t uid) const {
    slurmdb_user_rec_t user{};
    user.uid = uid;
    slurm_.assoc_mgr_fill_in_user(nullptr, &user, 0, nullptr, true);
    return to_text(user.default_acct);
  }

  slurmdb_assoc_rec_t* association(uint32_t uid, const std::string& account,
                                   const std::string& partition) const {
    if (account.empty()) return nullptr;
    slurmdb_assoc_rec_t wanted{};
    wanted.uid = uid;
    wanted.acct = const_cast<char*>(account.c_str());
    wanted.partition = partition.empty() ? nullptr : const_cast<char*>(partition.c_str());
    slurmdb_assoc_rec_t* found = nullptr;
    slurm_.assoc_mgr_fill_in_assoc(nullptr, &wanted, 0, &found, true);
    return found;
  }

  std::string default_qos(slurmdb_assoc_rec_t* association) const {
    slurmdb_qos_rec_t wanted{};
    slurm_.assoc_mgr_get_default_qos_info(association, &wanted);
    slurmdb_qos_rec_t* found = nullptr;
    slurm_.assoc_mgr_fill_in_qos(nullptr, &wanted, 0, &found, true);
    return found == nullptr ? "" : to_text(found->name);
  }

 private:
  static constexpr int kRead = 1;
  const Internals& slurm_ = internals();
  Internals::AccountingLocks locks_{kRead, 0, kRead, 0, 0, kRead};
};

bool uses_slurmdbd() {
  const slurm_conf_t* conf = internals().conf;
  return conf == nullptr || (conf->accounting_storage_type != nullptr &&
                             std::string_view(conf->accounting_storage_type).ends_with("slurmdbd"));
}

}  // namespace

ControllerSettings controller_settings() {
  const slurm_conf_t* conf = internals().conf;
  if (conf == nullptr) return {STEWARD_SLURM_SYSCONFDIR "/slurm.conf", "/nonexistent", ""};
  return {to_text(conf->slurm_conf), to_text(conf->state_save_location),
          to_text(conf->cluster_name)};
}

bool is_operator(uint32_t uid) {
  const Internals& slurm = internals();
  if (slurm.validate_operator != nullptr) return slurm.validate_operator(uid);
  return uid == 0 || (slurm.conf != nullptr && uid == slurm.conf->slurm_user_id);
}

std::optional<AccountingDefaults> accounting_defaults(uint32_t uid, std::string_view account,
                                                      const std::string& partition) {
  if (!uses_slurmdbd()) return AccountingDefaults{};
  if (!internals().can_read_accounting) return std::nullopt;
  const AccountingCache cache;
  AccountingDefaults defaults;
  // It takes a walk through all users, so only a job that needs it pays.
  if (account.empty()) defaults.account = cache.default_account(uid);
  defaults.qos = cache.default_qos(
      cache.association(uid, account.empty() ? defaults.account : lowercase(account), partition));
  return defaults;
}

bool has_association(uint32_t uid, const std::string& account, const std::string& partition) {
  return internals().can_read_accounting &&
         AccountingCache().association(uid, account, partition) != nullptr;
}

}  // namespace steward::slurm
