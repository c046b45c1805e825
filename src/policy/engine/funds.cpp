#include "policy/engine/funds.h"

#include "core/base/error.h"
#include "core/os/file.h"

namespace steward::policy {

std::shared_ptr<const Budget> BudgetSource::read() const {
  if (FileStamp::of(path).error == ENOENT) return nullptr;
  const std::string text = read_file(path, size_t{64} << 20);
  try {
    return std::make_shared<Budget>(Budget::parse(text));
  } catch (const Error& error) {
    throw Error("{}: {}", path, error.what());
  }
}

const Strings& Funds::lineage_of(std::string_view account) const {
  if (const auto known = lineages.find(account); known != lineages.end()) return known->second;
  return lineages
      .emplace(account, ask_controller ? ask_controller(account) : budget->tree.lineage_of(account))
      .first->second;
}

Budget::Funds Funds::available_to(std::string_view account, std::optional<uint32_t> uid,
                                  UnixTime first, UnixTime last) const {
  Budget::Funds least;
  if (!budget || (uid ? budget->caps.empty() : budget->accounts.empty())) return least;
  std::vector<std::pair<const Budget::Funds*, Money>> limits;
  for (const std::string& name : lineage_of(account)) {
    const Budget::Funds* funds = uid ? budget->cap_of(name, *uid) : budget->funds_of(name);
    if (funds == nullptr) continue;
    const auto found = reserved.find({name, uid});
    const Reserved taken = found == reserved.end() ? Reserved() : found->second;
    limits.emplace_back(funds,
                        std::max(funds->recent, taken.before_snapshot) + taken.since_snapshot);
    for (auto change = funds->later.upper_bound(first);
         change != funds->later.end() && change->first <= last; ++change)
      least.later.try_emplace(change->first);
  }
  const auto least_at = [&](UnixTime time) {
    std::optional<Money> left;
    for (const auto& [funds, taken] : limits) {
      if (const auto settled = funds->settled_at(time)) left = lesser_limit(left, *settled - taken);
    }
    return left;
  };
  least.settled = least_at(first);
  for (auto& [time, left] : least.later) left = least_at(time);
  return least;
}

}  // namespace steward::policy
