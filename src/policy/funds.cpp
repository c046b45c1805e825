#include "policy/funds.h"

#include "base/error.h"
#include "base/file.h"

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

std::optional<Money> Funds::available_to(std::string_view account) const {
  if (!budget) return std::nullopt;
  const auto funds = budget->accounts.find(account);
  if (funds == budget->accounts.end()) return std::nullopt;
  const auto found = reserved.find(account);
  const Reserved taken = found == reserved.end() ? Reserved() : found->second;
  return funds->second.settled - std::max(funds->second.recent, taken.before_snapshot) -
         taken.since_snapshot;
}

}  // namespace steward::policy
