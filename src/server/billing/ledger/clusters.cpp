#include "server/billing/ledger/clusters.h"

#include <array>

#include "core/base/error.h"

namespace steward::billing {
namespace {

std::string_view column_of(Mark mark) {
  constexpr std::array kNames{"began", "followed", "reporting_since"};
  return kNames[static_cast<size_t>(mark)];
}

}  // namespace

Strings cluster_names(Store& store) {
  Strings names;
  for (Store::Rows rows = store.query("SELECT cluster FROM clusters ORDER BY 1"); rows->next();)
    names.push_back(rows->text(0));
  return names;
}

std::string currency_of(Store& store) {
  const Store::Rows row = store.query("SELECT currency FROM clusters LIMIT 1");
  return row->next() ? row->text(0) : "";
}

void join_ledger(Store& store, const std::string& currency, UnixTime now) {
  const bool is_file = store.engine() == Store::Engine::sqlite;
  const auto refuse = [&](std::string_view what, std::string_view kept, std::string_view wanted) {
    throw Error("{} is kept for the {} {}, not {}; a new ledger needs its own {}", store.name(),
                what, kept, wanted, is_file ? "'service.state' directory" : "database");
  };
  const Strings clusters = cluster_names(store);
  const bool is_member = contains(clusters, store.cluster());
  if (is_file && !clusters.empty() && !is_member)
    refuse("cluster", join(clusters, ", "), store.cluster());
  // Two clusters that join at the same time must see each other's currency.
  if (!is_file && !is_member) store.run_script("LOCK TABLE clusters IN EXCLUSIVE MODE");
  if (const std::string kept = currency_of(store); !kept.empty() && kept != currency)
    refuse("currency", kept, currency);
  if (!is_member)
    store.run("INSERT INTO clusters VALUES (?, ?, ?, 0, 0)",
              {store.cluster(), currency, Day::of(now).start()});
}

UnixTime read_mark(Store& store, Mark mark) {
  return store.integer(fmt::format("SELECT {} FROM clusters WHERE cluster = ?", column_of(mark)),
                       {store.cluster()});
}

void set_mark(Store& store, Mark mark, UnixTime time) {
  store.run(fmt::format("UPDATE clusters SET {} = ? WHERE cluster = ?", column_of(mark)),
            {time, store.cluster()});
}

std::map<std::string, UnixTime> followed_by_cluster(Store& store) {
  std::map<std::string, UnixTime> times;
  for (Store::Rows rows = store.query("SELECT cluster, followed FROM clusters"); rows->next();)
    times[rows->text(0)] = rows->integer(1);
  return times;
}

}  // namespace steward::billing
