#pragma once

#include "server/billing/commands/common.h"
#include "server/billing/ledger/entries.h"

// What the commands share with which an administrator makes an entry.
namespace steward::billing {

Money amount_of(const Request& request);
/// The request's --id, which may be empty.
const std::string& id_of(const Request& request);

/// With the time, the author, and the reason of `request`.
Entry manual_entry(const Call& call, const Request& request, Entry::Kind kind);

/// An entry cannot be removed, so its account's name is checked first.
class KnownAccounts {
 public:
  /// Asks slurmdbd, and saves its hierarchy in the ledger.
  explicit KnownAccounts(Billing& billing);
  void require(const std::string& account) const;

 private:
  std::set<std::string> names_;
};
/// Asks slurmdbd only about an account that the ledger does not know.
void require_account(Billing& billing, const std::string& account);

/// As in `grant of 100.00 EUR for account physics`.
std::string receipt_for(const Call& call, const Request& request, const Entry& entry);

/// The receipt of an earlier request with the same id. Throws if that request was another one.
std::optional<std::string> earlier_receipt(Store& store, const Request& request);
/// Does nothing for a request without an id.
void save_receipt(Store& store, const Request& request, const std::string& receipt);

/// Calls `write`, which returns its receipt, unless a request with the same id has done so before.
Table carry_out_once(const Call& call, const std::function<std::string(Store&)>& write);
/// Appends the entry, unless a request with the same id has made one before.
Table enter_once(const Call& call, const std::function<Entry(Store&)>& make_entry);

}  // namespace steward::billing
