#pragma once

#include "fake_slurm.h"
#include "fake_time.h"
#include "ledger_support.h"
#include "server/billing/commands/commands.h"

namespace steward::testing {

inline Day day_from(std::string_view text) { return Day::parse_first(text).value(); }

/// It is 10 June 2027. A billing unit costs 1 an hour.
class BillCommandTest : public OnBothDatabases {
 protected:
  using Fields = decltype(billing::Request::fields);

  explicit BillCommandTest(const std::string& section = "price: 1")
      : billing(storage, settings_from(section), slurm, time) {
    billing.ledger();
  }

  void go_to(std::string_view day) { time.set(day_from(day).start() + 3600); }

  cli::Table run(const std::string& command, Fields fields,
                 const server::Identity& caller = server::Identity::administrator(0)) {
    fields["command"] = command;
    return billing::answer(billing, caller, {fields});
  }

  std::string grant(int amount, Fields fields = {}) {
    fields.insert({{"account", "physics"}, {"amount", std::to_string(amount)}, {"reason", "test"}});
    return join(run("grant", fields).notes, " ");
  }

  void charge(std::string_view day, int64_t amount, int64_t uid = 7) {
    JobRun hour = hour_of_job(++jobs);
    hour.submit = hour.start = day_from(day).start();
    hour.end = hour.start + 3600;
    hour.billing = amount;
    hour.uid = uid;
    hour.user = fmt::format("user{}", uid);
    post(billing.ledger(), *billing.settings(), {hour});
  }

  static std::string column_of(const cli::Table& table, std::string_view name) {
    const auto place = std::ranges::find(table.columns, name, &cli::Column::name);
    Strings cells;
    for (const Strings& row : table.rows) cells.push_back(row.at(place - table.columns.begin()));
    return join(cells, " ");
  }
  std::string balance(std::string_view column = "available") {
    return column_of(run("balance", {}), column);
  }

  billing::Forecaster::Result next_round() {
    feed::Poll poll(slurm, time);
    return forecaster.round(
        poll, *billing.settings(),
        [](const JobRecord&, const Cluster&, const AccountTree&) { return true; });
  }

  FakeSlurm slurm;
  FakeTime time{day_from("2027-06-10").start() + 3600};
  billing::Billing billing;
  billing::Forecaster forecaster{storage, time};
  int64_t jobs = 1000;
};

}  // namespace steward::testing
