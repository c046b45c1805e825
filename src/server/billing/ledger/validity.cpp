#include "server/billing/ledger/validity.h"

#include "core/base/text.h"

namespace steward::billing {

std::string Validity::renewal_text() const {
  for (const auto& [name, length] : kRenewals) {
    if (length == months) return std::string(name);
  }
  return "";
}

std::string Validity::text() const {
  Strings parts;
  if (months != 0) parts.push_back("each " + renewal_text());
  if (from != kAlways) parts.push_back("from " + from.text());
  if (until != kForEver) parts.push_back("until " + until.text());
  return join(parts, " ");
}

}  // namespace steward::billing
