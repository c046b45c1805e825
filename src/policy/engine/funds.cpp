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

std::optional<Money> Funds::available_to(std::string_view account) const {
  if (!budget || budget->accounts.empty()) return std::nullopt;
  std::optional<Money> least;
  for (const std::string& name : lineage_of(account)) {
    const auto funds = budget->accounts.find(name);
    if (funds == budget->accounts.end()) continue;
    const auto found = reserved.find(name);
    const Reserved taken = found == reserved.end() ? Reserved() : found->second;
    const Money left = funds->second.settled -
                       std::max(funds->second.recent, taken.before_snapshot) - taken.since_snapshot;
    least = std::min(least.value_or(left), left);
  }
  return least;
}

}  // namespace steward::policy
