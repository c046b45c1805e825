#pragma once

#include "server/billing/balances.h"
#include "server/billing/ledger/entries.h"
#include "server/billing/posting.h"
#include "test_storage.h"

namespace steward::testing {

inline constexpr UnixTime kNoon = 1'750'000'000;

inline billing::Settings settings_from(const std::string& section) {
  const TemporaryDirectory directory;
  write_file(directory / "steward.yaml", "billing:\n  " + section);
  ConfigFiles files(directory / "steward.yaml");
  return billing::Settings::read(files).value();
}

inline JobRun hour_of_job(int64_t job_id, const std::string& cluster = "lab") {
  return {.job_id = job_id,
          .submit = kNoon,
          .start = kNoon,
          .end = kNoon + 3600,
          .user = "student",
          .account = "physics",
          .partition = "normal",
          .billing = 2,
          .cluster = cluster};
}

inline void add_grant(billing::Ledger& ledger, const std::string& account, int64_t amount,
                      const std::string& cluster = "lab") {
  billing::Entry grant;
  grant.kind = billing::Entry::Kind::grant;
  grant.booked = {amount * 1'000'000};
  grant.run = {.end = kNoon, .uid = -1, .account = account, .cluster = cluster};
  ledger.write([&](Store& store) { append(store, grant); });
}

inline std::string available_to(Store& store, const std::string& account,
                                const billing::Claims& claims = {}) {
  const Day today = Day::of(unix_time());
  const auto allocations = billing::Allocations::read(store, today);
  billing::Balances balances(allocations);
  balances.subtract(store, claims, 0, nullptr);
  const auto found = balances.all().find({account});
  return found == balances.all().end() ? "no limit"
                                       : found->second.available_on(today).value().text();
}

class LedgerTest : public OnBothDatabases {
 protected:
  billing::Settings settings =
      settings_from("{price: 1, publish: {url: 'amqp://127.0.0.1', end_routing_key: ends}}");
  billing::Ledger ledger{storage, "SU"};
  std::unique_ptr<Store> reader = billing::Ledger::open_for_reading(storage);
  Store& store = *reader;
};

}  // namespace steward::testing
