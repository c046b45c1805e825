#include "slurm/client/accounts.h"
#include "slurm/controller/internals.h"

namespace steward::slurm {

Strings lineage_in_controller(std::string_view account) {
  const Internals& slurm = internals();
  if (!slurm.can_read_accounting || account.empty()) return {};
  std::string name(account);
  slurmdb_assoc_rec_t wanted{};
  wanted.uid = NO_VAL;  // The account's own association, and not a user's.
  wanted.acct = name.data();

  constexpr int kRead = 1;
  Internals::AccountingLocks locks{kRead, 0, kRead, 0, 0, kRead};
  slurm.assoc_mgr_lock(&locks);
  const std::unique_ptr<Internals::AccountingLocks, decltype(slurm.assoc_mgr_unlock)> unlock(
      &locks, slurm.assoc_mgr_unlock);
  slurmdb_assoc_rec_t* found = nullptr;
  slurm.assoc_mgr_fill_in_assoc(nullptr, &wanted, 0, &found, true);
  Strings lineage;
  for (; found != nullptr;
       found = found->usage == nullptr ? nullptr : found->usage->parent_assoc_ptr) {
    std::string above = lowercase(to_text(found->acct));
    if (contains(lineage, above)) break;
    lineage.push_back(std::move(above));
  }
  return lineage;
}

}  // namespace steward::slurm
