#include "slurm/controller/controller.h"

#include <dlfcn.h>

#include <atomic>
#include "build_info.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "slurm/controller/controller_memory.h"
#include "slurm/controller/internals.h"
#include "slurm/lua/job_rec.h"

namespace steward::slurm {
namespace {

/// Locks Slurm's accounting cache. The records point into that cache, which slurmdbd may change
/// once the lock is released. Holding it also keeps Slurm from asking slurmdbd for a missing list.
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

  Strings lineage(const std::string& account) const {
    Strings names;
    // NO_VAL finds the account's own association, and not a user's.
    for (const slurmdb_assoc_rec_t* each = association(NO_VAL, account, ""); each != nullptr;
         each = each->usage == nullptr ? nullptr : each->usage->parent_assoc_ptr) {
      std::string name = lowercase(to_text(each->acct));
      if (contains(names, name)) break;
      names.push_back(std::move(name));
    }
    return names;
  }

  std::string default_qos(slurmdb_assoc_rec_t* association) const {
    slurmdb_qos_rec_t wanted{};
    slurm_.assoc_mgr_get_default_qos_info(association, &wanted);
    const slurmdb_qos_rec_t* found = qos(wanted);
    return found == nullptr ? "" : to_text(found->name);
  }

  std::string qos_name(uint32_t id) const {
    slurmdb_qos_rec_t wanted{};
    wanted.id = id;
    const slurmdb_qos_rec_t* found = id == 0 || id >= NO_VAL ? nullptr : qos(wanted);
    return found == nullptr ? "" : to_text(found->name);
  }

  /// `wanted` has an id or a name.
  const slurmdb_qos_rec_t* qos(slurmdb_qos_rec_t& wanted) const {
    slurmdb_qos_rec_t* found = nullptr;
    slurm_.assoc_mgr_fill_in_qos(nullptr, &wanted, 0, &found, true);
    return found;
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

bool has_accounting_for_scripts() {
  if (!uses_slurmdbd()) return false;
  if (!internals().can_read_accounting)
    throw Error("this Slurm does not show its accounting to a plugin");
  return true;
}

class Slurmctld final : public Controller {
 public:
  std::optional<AccountingDefaults> accounting_defaults(
      uint32_t uid, std::string_view account, const std::string& partition) const override {
    if (!uses_slurmdbd()) return AccountingDefaults{};
    if (!internals().can_read_accounting) return std::nullopt;
    const AccountingCache cache;
    AccountingDefaults defaults;
    // This searches all users, so it is done only for a job that needs it.
    if (account.empty()) defaults.account = cache.default_account(uid);
    defaults.qos = cache.default_qos(
        cache.association(uid, account.empty() ? defaults.account : lowercase(account), partition));
    return defaults;
  }

  std::string default_account(uint32_t uid) const override {
    return has_accounting_for_scripts() ? AccountingCache().default_account(uid) : "";
  }

  Association find_association(uint32_t uid, const std::string& account,
                               const std::string& partition) const override {
    if (!has_accounting_for_scripts()) return {};
    const AccountingCache cache;
    const slurmdb_assoc_rec_t* found = cache.association(
        uid, account.empty() ? cache.default_account(uid) : lowercase(account), partition);
    if (found == nullptr) return {};

    Strings names;
    for (void* id : items_of(found->qos_list)) {
      std::string name =
          cache.qos_name(static_cast<uint32_t>(parse_number(static_cast<char*>(id)).value_or(0)));
      if (!name.empty()) names.push_back(std::move(name));
    }
    std::ranges::sort(names);
    return {
        .default_qos = cache.qos_name(found->def_qos_id),
        .qos_list = join(names, ","),
#if STEWARD_SLURM_FROM(23, 2)
        .comment = to_text(found->comment),
#endif
    };
  }

  std::optional<uint32_t> qos_priority(const std::string& name) const override {
    if (!has_accounting_for_scripts()) return std::nullopt;
    const AccountingCache cache;
    slurmdb_qos_rec_t wanted{};
    wanted.name = const_cast<char*>(name.c_str());
    const slurmdb_qos_rec_t* found = cache.qos(wanted);
    return found == nullptr ? std::nullopt : std::optional(found->priority);
  }

  bool has_association(uint32_t uid, const std::string& account,
                       const std::string& partition) const override {
    return internals().can_read_accounting &&
           AccountingCache().association(uid, account, partition) != nullptr;
  }

  Strings account_lineage(const std::string& account) const override {
    return uses_slurmdbd() && internals().can_read_accounting ? AccountingCache().lineage(account)
                                                              : Strings();
  }

  ScriptValue job_field(uint32_t job_id, const char* name) const override {
    return job_rec_field(job_id, name);
  }
  std::vector<uint32_t> job_ids() const override { return all_job_ids(); }
  int64_t last_job_change() const override { return time_of_last_job_change(); }
  bool has_log() const override { return true; }
};

}  // namespace

bool is_in_controller() { return dlsym(RTLD_DEFAULT, "slurmctld_config") != nullptr; }

bool is_in_charge() {
  const Internals& slurm = internals();
  if (slurm.control_time == nullptr) return true;
  // After a reconfigure that fails, the time is 0 again. A primary that loses control exits.
  static std::atomic<bool> has_been = false;
  if (__atomic_load_n(slurm.control_time, __ATOMIC_RELAXED) != 0) return has_been = true;
  return has_been && *slurm.backup_inx == 0;
}

bool enforces_associations() {
  constexpr unsigned kAssociations = 1;  // ACCOUNTING_ENFORCE_ASSOCS, from a private header.
  const slurm_conf_t* conf = internals().conf;
  return conf != nullptr && internals().can_read_accounting &&
         (conf->accounting_storage_enforce & kAssociations) != 0;
}

ControllerSettings controller_settings() {
  const slurm_conf_t* conf = internals().conf;
  if (conf == nullptr) return {build_info::kSlurmConf, "/nonexistent", ""};
  return {to_text(conf->slurm_conf), to_text(conf->state_save_location),
          to_text(conf->cluster_name)};
}

bool is_operator(uint32_t uid) {
  const Internals& slurm = internals();
  if (slurm.validate_operator != nullptr) return slurm.validate_operator(uid);
  return uid == 0 || (slurm.conf != nullptr && uid == slurm.conf->slurm_user_id);
}

const Controller& this_controller() {
  static constexpr Slurmctld kThis;
  return kThis;
}

}  // namespace steward::slurm
